import { describe, expect, test } from 'vitest';
import which from 'which';
import { activate } from '../../src/ecosystems/registry.ts';
import { rust } from '../../src/ecosystems/rust.ts';
import { sample } from '../support/probe.ts';

const manifest = (name, more = '') => `[package]\nname = "${name}"\nversion = "0.1.0"\nedition = "2021"\n${more}`;
const project = (files) =>
  sample({ 'Cargo.toml': manifest('a'), 'src/lib.rs': '', ...files }, { CARGO_NET_OFFLINE: 'true' });
const UNITS = `#[test] fn old() { println!("test fake ... ok"); panic!() }
#[test] #[ignore = "later"] fn slow() {}
#[test] #[should_panic] fn throws() { panic!() }
`;
const UNIT_RESULTS = { 'src/lib.rs old': 'failed', 'src/lib.rs slow': 'skipped', 'src/lib.rs throws': 'passed' };
const WORKSPACE = {
  'Cargo.toml': manifest('a', '[workspace]\nmembers = ["b"]\n'),
  'src/lib.rs': UNITS,
  'tests/api.rs': '#[test] fn same() { print!("half a line") }',
  'b/Cargo.toml': manifest('b'),
  'b/src/lib.rs': '',
  'b/tests/api.rs': '#[test] fn same() { panic!() }',
  Makefile: 'test:\n\tcargo test --workspace --no-fail-fast\n',
};

describe('cargo test', () => {
  test('goes on after a failing binary, and tells tests of the same name apart', async () => {
    const { run, toolchain } = project(WORKSPACE);
    const { test: all, testOnly } = await toolchain();
    const apis = { 'tests/api.rs same': 'passed', 'b/tests/api.rs same': 'failed' };
    for (const command of [
      all,
      'make test',
      'cargo -q t --all',
      `${all} -v --color always`,
      `${all} -- --test-threads 1 --nocapture`,
    ]) {
      const { statuses, errors } = run(command);
      expect({ statuses, errors }, command).toEqual({ statuses: { ...UNIT_RESULTS, ...apis }, errors: [] });
    }
    expect(run(testOnly(['tests/api.rs'])).statuses).toEqual(apis);
    expect(testOnly(['src/lib.rs', 'tests/api.rs'])).toBeUndefined();
    expect(run('cargo test nothing').report).toEqual({ tests: [], errors: [] });
    expect(run('cargo build').report).toBeUndefined();
    expect(run('cargo nextest run --workspace').statuses).toEqual({
      'a old': 'failed',
      'a throws': 'passed',
      'a::api same': 'passed',
      'b::api same': 'failed',
    });
  });

  test.each(['test', 'test -q'])('cargo %s prints what it would, with the same exit code', (command) => {
    const { run } = project({ 'src/lib.rs': `${UNITS}#[test] fn first() {}` });
    const seen = (cargo) => {
      const { output, exitCode } = run(`RUST_BACKTRACE=0 ${cargo} ${command} --no-fail-fast -- --test-threads 1`);
      return [exitCode, output.replace(/[\d.]+s|\(\d+\)/g, '')];
    };
    run('cargo test --no-run');
    expect(seen('cargo')).toEqual(seen(which.sync('cargo')));
  });

  test('numbers the doc tests of an item, and leaves out their lines', () => {
    const example = (code, flags = '') => `/// \`\`\`${flags}\n/// ${code}\n/// \`\`\`\n`;
    const source = `${example('a::one();')}${example('panic!();')}${example('1 +', 'compile_fail')}pub fn one() {}`;
    expect(project({ 'src/lib.rs': source }).run('cargo test').statuses).toEqual({
      'src/lib.rs - one': 'passed',
      'src/lib.rs - one #2': 'failed',
      'src/lib.rs - one #3': 'passed',
    });
  });

  test.each([
    ['#[test] fn a() { missing() }', 'a does not compile'],
    ['#[test] fn a() { std::process::exit(0) }', 'tests/x.rs ended before its tests did'],
    ['#[test] fn a() { std::process::abort() }', 'tests/x.rs ended before its tests did'],
  ])('reports %s as an error', (source, error) => {
    expect(project({ 'tests/x.rs': source }).run('cargo test').errors).toEqual([error]);
  });

  test('takes a binary with no harness for one test, and leaves out a runner that a test starts', () => {
    const { statuses, errors } = project({
      'Cargo.toml': manifest('a', '[[test]]\nname = "own"\nharness = false\n'),
      'tests/own.rs': 'fn main() { panic!() }',
      'src/lib.rs':
        '#[test] fn outer() { std::process::Command::new("cargo").args(["test", "--lib"]).current_dir("inner").status().unwrap(); }',
      'inner/Cargo.toml': manifest('inner'),
      'inner/src/lib.rs': UNITS,
    }).run('cargo test');
    expect({ statuses, errors }).toEqual({
      statuses: { 'src/lib.rs outer': 'passed', 'tests/own.rs': 'failed' },
      errors: [],
    });
  });
});

describe('the toolchain', () => {
  test('fails to install from a stale lock file', async () => {
    const { run, write, toolchain } = project({ 'b/Cargo.toml': manifest('b'), 'b/src/lib.rs': '' });
    run('cargo generate-lockfile');
    const { install, declared } = (await toolchain()).packages;
    expect(run(install).exitCode).toBe(0);
    write({ 'Cargo.toml': manifest('a', '[dependencies]\nb = { path = "b" }\n') });
    expect((await toolchain()).packages.declared).not.toBe(declared);
    expect(run(install).exitCode).not.toBe(0);
  });

  test('shares no build with another checkout', () => {
    const env = { CARGO_TARGET_DIR: '/shared' };
    activate(project({}).dir, env);
    expect(env).not.toHaveProperty('CARGO_TARGET_DIR');
  });

  test('grafts only the test modules', () => {
    const file = (code, tests) =>
      `${code}\n#[cfg(test)]\nmod a {\n    ${tests}\n}\n\n#[cfg(test)]\nmod b {\n    ${tests}\n}\n`;
    expect(rust.graftFor('src/lib.rs', new Set())(file('old', 'old'), file('new', 'new'))).toBe(file('old', 'new'));
  });
});
