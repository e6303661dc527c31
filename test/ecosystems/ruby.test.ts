import { describe, expect, test } from 'vitest';
import { sample } from '../support/probe.ts';

// Vitest sets TEST, which rake takes for the file to run.
const project = (files) => sample(files, { TEST: undefined });
const minitest = (body) => `require 'minitest/autorun'\nclass ATest < Minitest::Test\n${body}\nend\n`;
const rspec = (body) => `RSpec.describe 'a' do\n${body}\nend\n`;
const RAKEFILE = "require 'rake/testtask'\nRake::TestTask.new { |task| task.pattern = 'test/*_test.rb' }\n";
const FILES = {
  Gemfile: "gem 'rake'\ngem 'minitest'\ngem 'rspec'\n",
  Rakefile: RAKEFILE,
  Makefile: 'test:\n\truby test/a_test.rb\n.PHONY: test\n',
  'test/a_test.rb': `${minitest('def test_ok; end\ndef test_bad; flunk; end\ndef test_skip; skip; end')}describe('B') { it('says "é"') {} }`,
  'spec/a_spec.rb': rspec("it('twice') {}\nit('twice') { raise }\nit 'later'\nit {}"),
};
const MINITEST_RESULTS = {
  'ATest#test_ok': 'passed',
  'ATest#test_bad': 'failed',
  'ATest#test_skip': 'skipped',
  'B#says "é"': 'passed',
};

describe('results', () => {
  test.each(['make test', 'rake test', 'bundle exec rake test'])('come from minitest under %s', (command) => {
    const { statuses, errors, report } = project(FILES).run(command);
    expect({ statuses, errors }).toEqual({ statuses: MINITEST_RESULTS, errors: [] });
    expect(report.tests[0].file).toBe('test/a_test.rb');
  });

  test.each(['rspec --order defined', 'bundle exec rspec --order rand:3 -f d'])('come from %s', (command) => {
    expect(project(FILES).run(command).statuses).toEqual({
      'spec/a_spec.rb a twice': 'passed',
      'spec/a_spec.rb a twice #2': 'failed',
      'spec/a_spec.rb a later': 'skipped',
      'spec/a_spec.rb a': 'passed',
    });
  });

  test('come from test-unit', () => {
    const source =
      "require 'test/unit'\nclass T < Test::Unit::TestCase\ndef test_ok; end\ndef test_bad; flunk; end\ndef test_skip; omit; end\nend";
    const { statuses, errors } = project({ 'a.rb': source }).run('ruby a.rb');
    expect(statuses).toEqual({ 'test_ok(T)': 'passed', 'test_bad(T)': 'failed', 'test_skip(T)': 'skipped' });
    expect(errors).toEqual([]);
  });

  test('come from the parallel workers of Rails', async () => {
    const { run, toolchain } = project({
      Rakefile: '',
      'bin/rails':
        "#!/usr/bin/env ruby\nAPP_PATH = File.expand_path('../config/application', __dir__)\nrequire 'pathname'\nrequire 'rails/commands'\n",
      'config/application.rb': "require 'rails'\nclass App < Rails::Application; end\n",
      'test/a_test.rb': `require 'active_support/all'\nrequire 'active_support/testing/autorun'
        class ATest < ActiveSupport::TestCase\nparallelize(workers: 2)\ntest('is ok') { pass }\ntest('is bad') { flunk }\nend`,
    });
    const { statuses, errors, output } = run(`chmod +x bin/rails; ${(await toolchain()).test}`);
    expect(statuses, output).toEqual({ 'ATest#test_is_ok': 'passed', 'ATest#test_is_bad': 'failed' });
    expect(errors).toEqual([]);
  });

  test.each([
    ['rspec', { 'spec/a_spec.rb': "require 'missing'" }, ['An error occurred while loading ./spec/a_spec.rb.']],
    ['rspec', { 'spec/a_spec.rb': rspec("it('exits') { exit 0 }") }, ['RSpec ended before its tests did']],
    ['rspec --tag feature', {}, []],
    ['rake test', { 'test/b_test.rb': "require 'missing'" }, ['test/b_test.rb does not load (LoadError)']],
    ['rake test', { 'test/b_test.rb': 'def (' }, ['test/b_test.rb does not load (SyntaxError)']],
    [
      'make test',
      { 'test/a_test.rb': minitest('def test_exit; exit!(0); end') },
      ['minitest ended before its tests did'],
    ],
    ['make test', { 'test/a_test.rb': minitest('') }, []],
  ])('are empty for %s with %j', (command, files, errors) => {
    expect(project({ ...FILES, ...files }).run(command).report).toEqual({ tests: [], errors });
  });

  test('leave out a runner that a test starts', () => {
    const { run } = project({ ...FILES, 'outer.rb': minitest("def test_outer; system 'rspec; make test'; end") });
    expect(run('ruby outer.rb').statuses).toEqual({ 'ATest#test_outer': 'passed' });
  });

  test.each(['rspec', 'ruby -w test/a_test.rb --seed 1', 'ruby -we "puts 1"'])(
    'change nothing that %s prints',
    (command) => {
      const { run } = project(FILES);
      const seen = ({ output, exitCode }) => [exitCode, output.replace(/^Finished in .*/m, '')];
      expect(seen(run(command))).toEqual(seen(run(`RUBYOPT= ${command}`)));
    },
  );
});

describe('the toolchain', () => {
  test.each([
    [{ Gemfile: '', '.rspec': '' }, 'bundle exec rspec'],
    [{ Gemfile: '', Rakefile: RAKEFILE }, 'bundle exec rake test'],
    [{ Rakefile: 'Rake::TestTask.new(:spec)' }, 'rake spec'],
    [{ Gemfile: "gem 'jekyll'" }, undefined],
  ])('of %j tests with %s', async (files, command) => {
    expect((await project(files).toolchain())?.test).toBe(command);
  });

  test('runs all files, or some, where there is no test task', async () => {
    const { run, toolchain } = project({
      ...FILES,
      Rakefile: '',
      Gemfile: "gem 'minitest'",
      'test/b_test.rb': minitest('def test_b; end'),
    });
    const { test: all, testOnly } = await toolchain();
    expect(run(all).statuses).toEqual({ ...MINITEST_RESULTS, 'ATest#test_b': 'passed' });
    expect(run(testOnly(['test/b_test.rb', 'test/test_helper.rb'])).statuses).toEqual({ 'ATest#test_b': 'passed' });
  });

  test('installs only into vendor/bundle, and from a fresh lock file', async () => {
    const { run, write, toolchain } = project({ Gemfile: '', '.rspec': '' });
    expect((await toolchain()).packages).toBeUndefined();
    run('mkdir -p vendor/bundle; bundle lock --local');
    const { install } = (await toolchain()).packages;
    expect(run(install).exitCode).toBe(0);
    write({ Gemfile: "gem 'rake'" });
    expect(run(install)).toMatchObject({ exitCode: 16 });
  });
});
