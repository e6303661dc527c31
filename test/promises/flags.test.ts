// Every command, flag and setting of a release is still accepted. The release itself says which there are.
import { join } from 'node:path';
import fs from 'fs-extra';
import { stringify } from 'smol-toml';
import { describe, expect, test } from 'vitest';
import { expectExit } from '../support/project.ts';
import { CURRENT, RELEASES } from './releases.ts';
import { lost, UserProject } from './support.ts';

/** A value for a flag, by what stands for it in `--help`. */
const VALUES = {
  n: '3',
  port: '3',
  usd: '1.5',
  time: '5m',
  policy: 'stop',
  agent: 'codex',
  'name[:model]': 'codex',
  level: 'gate',
  percent: '50',
  tokens: '1000',
  // Format 2 prints `--context <undefined>`.
  undefined: 'keep',
};
/** The docs name these, and `--help` does not. */
const ALIASES = [
  ['--provider', 'claude'],
  ['--state', 'prd.json'],
  ['-s', 'prd.json'],
];
/** Only the first unknown flag is named, so a command that names this one has taken all before it, and run nothing. */
const LAST = '--not-a-flag';

/** Each way to write each flag in a `--help`, as its words. */
function flagsIn(help) {
  return [...help.matchAll(/^ {2}(?:(-\w), )?(--[\w-]+)(?: (?:<(\S+)>|\[(\S+)\]))?/gm)].flatMap(
    ([, short, long, needed, optional]) => {
      const value = (needed ?? optional) ? [VALUES[needed] ?? 'word'] : [];
      const names = ['--help', '--version'].includes(long) ? [] : [long, short ?? []].flat();
      return names.flatMap((name) => [...(optional ? [[name]] : []), [name, ...value]]);
    },
  );
}

const keyOf = ([name]) => name.replace(/^--(no-)?/, '');

/** The flags of all settings. A switch has its opposite. */
async function settingFlags(project) {
  const keys = (await project.json('config')).map(({ key }) => key);
  const helps = await Promise.all(['run', 'loop', 'queue'].map((command) => project.exits(0, command, '--help')));
  const lines = [...new Set(helps.join('\n').split('\n'))].map(flagsIn);
  const listed = lines.filter(([first]) => first && keys.includes(keyOf(first))).flat();
  // Tables have no flag.
  expect(lost(keys, [...listed.map(keyOf), 'agents', 'prices'])).toEqual([]);
  const switches = listed.filter((flag) => listed.every((other) => other[0] !== flag[0] || other.length === 1));
  const on = switches.map((flag) => [`--${keyOf(flag)}`]);
  const off = switches.map((flag) => [`--no-${keyOf(flag)}`]);
  const valued = listed.filter((flag) => !switches.includes(flag));
  return { valued, on, off };
}

const valuesIn = (rows) => Object.fromEntries(rows.flatMap(({ key, value }) => (value === null ? [] : [[key, value]])));

describe.for(RELEASES)('the command line of $name', (release) => {
  test('every command takes every flag that it was documented to take', async () => {
    const project = new UserProject(release);
    const settings = [...Object.values(await settingFlags(project)).flat(), ...ALIASES];
    const commands = [...(await project.exits(0, '--help')).matchAll(/^ {2}([a-z]+) /gm)].map(([, name]) => name);
    expect(commands).toEqual(expect.arrayContaining(['plan', 'run', 'queue', 'say', 'clean', 'demo']));
    const refusal = async (build, ...words) => (await project.use(build).cli([...words, LAST])).stderr;
    for (const command of commands) {
      const help = await project.use(release).exits(0, command, '--help');
      // The docs say that these take every setting.
      const flags = [...flagsIn(help), ...(['run', 'scaffold', 'config'].includes(command) ? settings : [])];
      const said = await Promise.all([release, CURRENT].map((build) => refusal(build, command, ...flags.flat())));
      for (const words of said) expect.soft(words, command).toContain(LAST);
    }
    expect(await project.upgrade().exits(0, '--version')).toMatch(/^\d+\.\d+\.\d+/);
  });

  test('every setting means the same as a flag, and in each file that the release read', async () => {
    const project = new UserProject(release);
    delete project.env.RALPHSS_REVIEW;
    const { valued, on, off } = await settingFlags(project);
    const expectSame = async (...args) => {
      const read = async (build) =>
        valuesIn(JSON.parse(await project.use(build).exits(0, 'config', ...args, '--json')));
      const [before, after] = await Promise.all([release, CURRENT].map(read));
      expect(after).toMatchObject(before);
      return before;
    };
    const [long, short] = [true, false].map((is) => valued.filter(([name]) => name.startsWith('--') === is).flat());
    await expectSame(...long, ...short, ...off.flat());
    const all = { ...(await expectSame(...long, ...on.flat())), prices: { m: { input: 1, output: 2, cached: 0.5 } } };

    for (const file of [join(project.home, '.config/ralphss/config.toml'), project.path('ralphss.toml')]) {
      // `config` lists only the names of the agents.
      project.write(file, stringify({ ...all, agents: all.agents && { goose: { acp: 'goose acp' } } }));
      expect(await expectSame()).toEqual({ ...all, agents: all.agents && ['goose'] });
      fs.removeSync(file);
    }
    await project.use(release).make('plan.md', ...long, ...on.flat());
    expect(await expectSame(project.job)).toMatchObject({ 'max-cost': 1.5, strict: true });
  });

  test('the variables that set things still do', async () => {
    const env = { MAX_LOOPS: '7', RALPHSS_AGENT: 'codex', RALPHSS_BASE_URL: 'word', RALPHSS_TOKEN: 'word' };
    const project = new UserProject(release);
    const [before, after] = await Promise.all(
      [release, CURRENT].map(async (build) =>
        JSON.parse((await project.use(build).cli(['config', '--json'], { env })).stdout),
      ),
    );
    const keys = ['max-iterations', 'agent', 'base-url', 'token'];
    expect(keys.map((key) => valuesIn(after)[key])).toEqual(keys.map((key) => valuesIn(before)[key]));
    expect(valuesIn(after).agent).toBe('codex');
  });

  test('both programs are where they were, and every shell has its completion', async () => {
    const binsOf = ({ dir }) => fs.readJsonSync(join(dir, 'package.json')).bin;
    expect(binsOf(CURRENT)).toMatchObject(binsOf(release));
    const project = new UserProject(CURRENT);
    expectExit(await project.exec(join(CURRENT.dir, binsOf(release).scaffold), ['plan.md']), 0);
    expect(await project.json('status')).toMatchObject({ status: 'new' });
    for (const shell of ['bash', 'zsh', 'fish', 'nushell', 'powershell'])
      expect(await project.exits(0, 'completion', shell)).toContain('ralphss');
    // Scripts that users saved call this.
    expect(await project.exits(0, '__complete', 'run', '--max-c')).toContain('--max-cost');
  });
});
