import { execFileSync } from 'node:child_process';
import { delimiter, dirname, join, resolve } from 'node:path';
import { execa } from 'execa';
import fs from 'fs-extra';
import { expect, onTestFinished } from 'vitest';
import { draftDiscussion } from '../../dist/scaffold/discussion-draft.js';
import { draftPlanJob } from '../../dist/scaffold/plan-draft.js';
import { writeJob } from '../../dist/scaffold/write.js';
import { processTable } from '../../dist/system/process/process-table.js';

export const PACKAGE = resolve(import.meta.dirname, '../..');
export const BIN = join(PACKAGE, 'dist/cli/ralphss.cjs');

export const PLAN = `# Files

## Phase 1: First

- [ ] Create a.txt
- [ ] Create b.txt

Verify: \`test -f a.txt && test -f b.txt\`

## Phase 2: Second

- [ ] Create c.txt

Verify: \`test -f c.txt\`
`;

/** A plan of one phase, whose tasks create those files. */
export const planOf = (files, verify = files.map((file) => `test -f ${file}`).join(' && ')) =>
  `# Files\n\n## Phase 1: Only\n\n${files.map((file) => `- [ ] Create ${file}\n`).join('')}\n${verify ? `Verify: \`${verify}\`\n` : ''}`;

export const scratchDir = () => fs.mkdtempSync(join(process.env.TEST_SCRATCH, 'case-'));
export const isRunning = (pid) => processTable.find(Number(pid)) !== undefined;
export const until = (check) => expect.poll(check, { timeout: 30_000, interval: 20 }).toBeTruthy();

const onPath = (name) => execFileSync('sh', ['-c', `command -v ${name}`], { encoding: 'utf8' }).trim();
const TOOL_DIRS = [...new Set([dirname(onPath('git')), '/usr/bin', '/bin'])];

/** A scratch project with its own home, and a PATH on which no real agent can be found. */
export class Project {
  base = scratchDir();
  bin = join(this.base, 'bin');
  home = join(this.base, 'home');

  constructor({ git = true, name = 'project', files = {} } = {}) {
    this.dir = join(this.base, name);
    for (const dir of [this.dir, this.bin, this.home]) fs.ensureDirSync(dir);
    fs.symlinkSync(process.execPath, join(this.bin, 'node'));
    fs.writeFileSync(
      join(this.home, '.gitconfig'),
      '[user]\nname = Test\nemail = test@example.com\nuseConfigOnly = true\n[init]\ndefaultBranch = main\n',
    );
    this.env = {
      PATH: [this.bin, ...TOOL_DIRS].join(delimiter),
      HOME: this.home,
      GIT_CONFIG_NOSYSTEM: '1',
      FAKE_AGENT_DIR: this.base,
      LANG: 'C.UTF-8',
      // The scripted builders cannot review. The tests of the review take this away.
      RALPHSS_REVIEW: 'off',
    };
    if (process.env.THROUGH_LINKS) this.throughLinks();
    // A real agent that is installed system-wide must never be reached.
    for (const agent of ['claude', 'codex', 'gemini', 'opencode', 'copilot']) {
      if (TOOL_DIRS.some((dir) => fs.existsSync(join(dir, agent)))) this.program(agent, 'exit 99');
    }
    for (const [path, text] of Object.entries({ 'README.md': 'A project.\n', ...files })) this.write(path, text);
    if (!git) return;
    this.git('init', '-q');
    this.git('add', '.');
    this.git('commit', '-q', '-m', 'Start');
  }

  /** Has the CLI reach its home, its temp folder and the project through symbolic links, as it does on macOS. */
  throughLinks() {
    const link = `${this.base}-link`;
    fs.symlinkSync(this.base, link);
    fs.ensureDirSync(join(this.base, 'tmp'));
    Object.assign(this.env, { HOME: join(link, 'home'), TMPDIR: join(link, 'tmp') });
    this.linked = (path) => path.replace(this.base, link);
  }

  linked = (path) => path;
  path = (...parts) => resolve(this.dir, ...parts);
  read = (...parts) => fs.readFileSync(this.path(...parts), 'utf8');
  has = (...parts) => fs.existsSync(this.path(...parts));
  write = (path, text, mode) => fs.outputFileSync(this.path(path), text, { mode });
  edit = (path, from, to) => this.write(path, this.read(path).replace(from, to));
  git = (...args) => execFileSync('git', args, { cwd: this.dir, env: this.env, encoding: 'utf8' }).trim();
  subjects = (ref = 'HEAD') => this.git('log', '--reverse', '--format=%s', ref).split('\n').slice(1);
  program = (name, body) => fs.outputFileSync(join(this.bin, name), `#!/bin/sh\n${body}\n`, { mode: 0o755 });
  hasMark = (name) => fs.existsSync(join(this.base, name));
  mark = (name) => fs.readFileSync(join(this.base, name), 'utf8').trim();

  /** Puts a scripted `claude` on PATH. `script` runs in that process, so it can use nothing but its arguments. */
  agent(script = (agent) => agent.work(), data = null) {
    this.program('claude', `exec node '${join(import.meta.dirname, 'fake-claude.cjs')}' "$@"`);
    fs.writeFileSync(
      join(this.base, 'script.cjs'),
      `module.exports = (agent) => (${script})(agent, ${JSON.stringify(data)});`,
    );
    return this;
  }

  get calls() {
    return this.hasMark('calls.jsonl')
      ? this.mark('calls.jsonl')
          .split('\n')
          .map((line) => JSON.parse(line))
      : [];
  }

  get events() {
    const lines = this.has(this.job, 'logs/events.jsonl') ? this.read(this.job, 'logs/events.jsonl').split('\n') : [];
    return lines.flatMap((line) => (line.startsWith('{') && line.endsWith('}') ? JSON.parse(line) : []));
  }

  /** The job's own branch, and the checkout that it has there. */
  get own() {
    return this.eventsOf('worktree').findLast(({ name }) => name === 'job');
  }

  eventsOf = (type) => this.events.filter((event) => event.type === type);

  /** Scaffolds in this process, which is much quicker than through the CLI. */
  async scaffold(text = PLAN, settings = {}, name = undefined) {
    const draft = await draftPlanJob(
      { name: 'plan.md', text },
      { cwd: this.dir, name, settings: { 'retry-delay': '10ms', ...settings } },
    );
    await writeJob(draft, false);
    this.job = draft.dir;
    return this;
  }

  async discuss(options = {}, text = '# Cache\n\nShould we cache?\n') {
    const draft = draftDiscussion(
      { name: 'topic.md', text },
      { cwd: this.dir, settings: { 'retry-delay': '10ms' }, ...options },
    );
    await writeJob(draft, false);
    this.job = draft.dir;
    return this;
  }

  exec(file, args, { env, ...options } = {}) {
    const input = options.input === undefined ? { stdin: 'ignore' } : {};
    const child = execa(file, args, {
      cwd: this.dir,
      env: { ...this.env, ...env },
      extendEnv: false,
      reject: false,
      all: true,
      ...input,
      ...options,
    });
    onTestFinished(async () => {
      child.kill();
      await child;
    });
    return child;
  }

  cli = (args, options) => this.exec(process.execPath, [BIN, ...args], options);
  run = (...args) => this.cli(['run', this.linked(this.job), ...args], { cwd: this.linked(this.dir) });
  json = async (...args) => JSON.parse((await this.cli([...args, '--json'])).stdout);
}

/** A project with a job and a scripted agent. */
export function ready(script, { plan, settings, data, ...options } = {}) {
  return new Project(options).agent(script, data).scaffold(plan, settings);
}

export function expectExit(result, code) {
  expect(result.exitCode, result.all).toBe(code);
  expect(result.all).not.toMatch(/\n\s+at .*\.js:\d+/);
}
