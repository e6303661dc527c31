import { delimiter, join } from 'node:path';
import fs from 'fs-extra';
import { join as shellWords } from 'shlex';
import { listDir } from '../system/files.js';
import { packagePath } from '../system/paths.js';
import type { Ecosystem, ProjectFiles } from './ecosystem.js';
import { listenForEvents } from './results/reports.js';

const TEST_FILE = /(^|\/)(test_(?!helper)[^/]*|[^/]*_(test|spec))\.rb$/;
/** Without a Rake task for tests, Ruby loads the test files directly. The runner starts as Ruby exits. */
const LOAD_FILES = "ruby -Ilib -Itest -e 'require File.expand_path(ARGV.shift) until ARGV.empty?'";
const LOAD_ALL = `ruby -Ilib -Itest -e 'Dir["./test/**/{test_*,*_test}.rb"].sort.each { |file| require file }'`;

export const ruby: Ecosystem = {
  recognise(files) {
    const { dir, has, read } = files;
    if (!has('Gemfile') && !has('Rakefile') && !has('.rspec') && !has(/\.gemspec$/)) return undefined;
    const launcher = has('Gemfile') ? 'bundle exec ' : '';
    const [test, only] = commandsOf(files, launcher);
    const gemspecs = listDir(dir).filter((name) => name.endsWith('.gemspec'));
    const dependencies = gemspecs.map((name) => read(name).match(/^.*_dependency\b.*/gm));
    return {
      name: 'Ruby',
      test,
      testOnly(paths) {
        const tests = paths.filter((path) => TEST_FILE.test(path));
        return only && tests.length > 0 ? `${only} ${shellWords(tests)}` : undefined;
      },
      lint: has('.rubocop.yml') ? `${launcher}rubocop` : undefined,
      ...(has('vendor/bundle') && {
        packages: {
          install: `BUNDLE_PATH=vendor/bundle ${has('Gemfile.lock') ? 'BUNDLE_FROZEN=true ' : ''}bundle install`,
          declared: JSON.stringify([read('Gemfile'), read('Gemfile.lock'), dependencies]),
        },
      }),
    };
  },
  manifestPaths: /(^|\/)(Gemfile|[^/]+\.gemspec)$/,
  testPaths: /_(test|spec)\.rb$|(^|\/)test_[^/]*\.rb$/,
  setUpPaths: /(^|\/)(\.rspec|(spec|rails|test)_helper\.rb)$/,
  isPackageFolder: (_top, path) => /(^|\/)vendor\/bundle\/?$/.test(path),
  localSettings:
    /(^|\/)(\.bundle(\/(config)?)?|\.ruby-version|Gemfile\.lock|config\/(database\.yml|master\.key|credentials\/\w+\.key))$/,

  activate(_dir, env) {
    // Spring keeps a Rails application running between commands, with the code and environment of the first command.
    env.DISABLE_SPRING = '1';
  },

  listen(probe) {
    const { env, scratch } = probe;
    // RSpec leaves the files of any lib/ruby out of the backtraces that it prints.
    const folder = join(scratch, 'lib/ruby');
    let reporter = join(folder, 'ralphss_reporter.rb');
    fs.copySync(packagePath('probes/ruby_reporter.rb'), reporter);
    // RUBYOPT cannot quote a space. The load path is only the second choice, since a script may replace it.
    if (/\s/.test(reporter)) {
      env.RUBYLIB = [env.RUBYLIB || [], folder].flat().join(delimiter);
      reporter = 'ralphss_reporter';
    }
    env.RUBYOPT = `${env.RUBYOPT ?? ''} -r${reporter}`.trim();
    return listenForEvents(probe, 'RALPHSS_RUBY_EVENTS');
  },
};

/** The command for the whole suite, and the command that takes test files as arguments. */
function commandsOf({ dir, has, read }: ProjectFiles, launcher: string): [string?, string?] {
  const config = read('Gemfile') + read('Gemfile.lock') + read('Rakefile') + read('spec/spec_helper.rb');
  if (has('.rspec') || (has('spec') && /rspec/i.test(config))) return [`${launcher}rspec`, `${launcher}rspec`];
  if (has('bin/rails') && has('test')) return ['bin/rails test', 'bin/rails test'];
  if (/TestTask|task\W+test\b/.test(read('Rakefile'))) {
    const task = /TestTask\.(?:new|create)[( ]+[:'"]([\w:]+)/.exec(read('Rakefile'))?.[1];
    const isNamedTest = !task || /(task|TestTask\.\w+)\W+test\b/.test(read('Rakefile'));
    return [`${launcher}rake ${isNamedTest ? 'test' : task}`, launcher + LOAD_FILES];
  }
  return listDir(join(dir, 'test')).some((name) => name.endsWith('.rb'))
    ? [launcher + LOAD_ALL, launcher + LOAD_FILES]
    : [];
}
