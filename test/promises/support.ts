import { join } from 'node:path';
import fs from 'fs-extra';
import { expectExit, PLAN, Project, until } from '../support/project.ts';
import { CURRENT } from './releases.ts';

export const ALL = ['Create a.txt', 'Create b.txt', 'Create c.txt'];
export const ONE_TURN = ['--max-cost', '0.25'];

const TOPIC = '# Cache\n\nShould we cache?\n';
const PIPELINE = `[[agent]]
name = "work"
prompt = "Tidy the shed"

[[cmd]]
name = "look"
event = "loop-end"
command = "test -f README.md"

[[cmd]]
name = "never"
event = "loop-end"
when = "false"
command = "true"
`;

/** Does a third of a job of any kind. In the call `heldAt` it stays, as if it were thinking. */
export async function works(agent, { kind, heldAt }) {
  if (agent.call === heldAt) {
    agent.mark('held', process.pid);
    return agent.sleep(60_000);
  }
  if (kind === 'disc') return agent.answer(`Decision: said-${agent.call}`);
  if (kind === 'loop') return agent.work();
  const next = ['a.txt', 'b.txt', 'c.txt'].find((name) => !agent.fs.existsSync(name));
  const file = kind === 'queue' ? agent.env.RALPHSS_TASK_FILE.split('/').at(-1) : next;
  agent.write(file, `call ${agent.call}\n`);
  agent.commit(`Create ${file}`, file);
  agent.status(file === 'c.txt');
}

/** Parks its first task with a question, and does every task after that. */
export const asksFirst = (agent) =>
  agent.call > 1 ? agent.work() : agent.status(false, 'x\nQUESTION: Colour?', 'BLOCKED');

/** A job that has ended exits 0, or 4 if some of its work is unverified. */
export function expectEnded(result) {
  expectExit(result, result.exitCode === 4 ? 4 : 0);
  return result;
}

export const jsonLines = (text) => text.split('\n').flatMap((line) => (line ? JSON.parse(line) : []));

/** What builds have scaffolded, by all that went into it. */
const scaffolded = new Map();

/** A project whose commands go to one build, until it is upgraded to this one. */
export class UserProject extends Project {
  constructor(build, files = {}) {
    super({ files: { 'plan.md': PLAN, 'topic.md': TOPIC, 'pipeline.toml': PIPELINE, ...files } });
    this.build = build;
    this.files = files;
  }

  cli = (args, options) => this.exec(process.execPath, [this.build.bin, ...args], options);

  use(build) {
    this.build = build;
    return this;
  }

  upgrade = () => this.use(CURRENT);

  /** Runs a command that must exit with that code, and gives what it printed. */
  async exits(code, ...args) {
    const result = await this.cli(args);
    expectExit(result, code);
    return result.stdout;
  }

  /** Scaffolds through the CLI, so that the job is the build's own. */
  async make(...args) {
    const made = JSON.parse(await this.exits(0, 'scaffold', ...args, '--json'));
    this.job = this.path(made.dir);
    return made;
  }

  /** As `make`, which is slow, so what the build wrote for an earlier test is copied. It does not name its project. */
  async addJob(...args) {
    const key = JSON.stringify([this.build.dir, this.files, args]);
    if (!scaffolded.has(key)) {
      const first = new UserProject(this.build, this.files).agent();
      scaffolded.set(key, { dir: (await first.make(...args)).dir, home: first.path('.ralphss') });
    }
    const { dir, home } = scaffolded.get(key);
    fs.copySync(home, this.path('.ralphss'));
    this.job = this.path(dir);
    return this.job;
  }

  /** Files for a queue, old enough to be taken at once. */
  tickets(...names) {
    for (const name of names) {
      this.write(`in/${name}`, `Create ${name}`);
      fs.utimesSync(this.path('in', name), 1000, 1000);
    }
    return this;
  }

  /** Runs a command until the agent has made those marks, and then does `kill -9` to the runner alone. */
  async killedAt(marks, ...args) {
    const running = this.cli(args);
    await until(() => marks.every((name) => this.hasMark(name)));
    running.kill('SIGKILL');
    await running;
  }

  /** Starts a server, and gives the match of `pattern` in what it prints. */
  async serve(args, pattern) {
    const running = this.cli(args);
    let printed = '';
    running.stdout.on('data', (chunk) => {
      printed += chunk;
    });
    await until(() => pattern.test(printed));
    return { found: pattern.exec(printed), stop: (signal) => running.kill(signal) && running };
  }

  async openPage() {
    const { found, stop } = await this.serve(['ui', '--no-open'], /(http:\/\/127\.0\.0\.1:\d+)\/#token=(\w+)\s/);
    const request = (method, path, body, token = found[2]) =>
      fetch(found[1] + path, { method, body: JSON.stringify(body), headers: { authorization: `Bearer ${token}` } });
    return { request, stop };
  }

  async openQueue(...flags) {
    const address = /(http:\/\/127\.0\.0\.1:\d+\/tasks).*Bearer (\w+)\W/s;
    const { found, stop } = await this.serve(['queue', '--serve', '0', ...flags], address);
    const post = (body, token = found[2]) =>
      fetch(found[1], { method: 'POST', body, headers: { authorization: `Bearer ${token}` } });
    return { post, stop, token: found[2] };
  }

  /** Makes the build the project's `ralphss`, beside the packages that a user of it would have. */
  install() {
    fs.ensureSymlinkSync(this.build.dir, this.path('node_modules/ralphss'));
    for (const name of ['ai', '@types/node'])
      fs.ensureSymlinkSync(join(this.build.dir, 'node_modules', name), this.path('node_modules', name));
    return this;
  }
}

/** A project with a scripted agent, and the job that a build makes of its plan. */
export async function planJob(build, script, data, files) {
  const project = new UserProject(build, files).agent(script, data);
  await project.addJob('plan.md');
  return project;
}

export const lost = (before, after) => [...new Set(before)].filter((item) => !after.includes(item));
