// Speaks Claude Code's stream, and does whatever the test's script says. It stands in for the CLI and the model.
const { execFileSync, spawn } = require('node:child_process');
const fs = require('node:fs');
const path = require('node:path');

const home = process.env.FAKE_AGENT_DIR;
const briefAt = process.argv.indexOf('--append-system-prompt-file');
const brief = briefAt > 0 ? `${fs.readFileSync(process.argv[briefAt + 1], 'utf8')}\n\n` : '';
const prompt = brief + fs.readFileSync(0, 'utf8');
const log = path.join(home, 'calls.jsonl');
const env = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => /^(RALPHSS|JUGGLE|BASH|CLAUDE)_/.test(name)),
);
const call = fs.existsSync(log) ? fs.readFileSync(log, 'utf8').split('\n').length : 1;
const args = process.argv.slice(2);
fs.appendFileSync(
  log,
  `${JSON.stringify({ prompt, env, args, pid: process.pid, cwd: process.cwd(), at: Date.now() })}\n`,
);

function write(text) {
  const bytes = Buffer.from(text);
  for (let at = 0; at < bytes.length; ) {
    try {
      at += fs.writeSync(1, bytes, at);
    } catch (error) {
      if (error.code === 'EPIPE') return;
      if (error.code !== 'EAGAIN') throw error;
    }
  }
}
const resumed = args.includes('--resume') ? args[args.indexOf('--resume') + 1] : undefined;
const emit = (event) => write(`${JSON.stringify({ ...event, session_id: resumed ?? `session-${call}` })}\n`);
const checklist = process.env.RALPHSS_CHECKLIST;
const openTasks = () => [...fs.readFileSync(checklist, 'utf8').matchAll(/^- \[ \] (.*)$/gm)].map((match) => match[1]);
const git = (...words) => execFileSync('git', words, { encoding: 'utf8' });
const usage = { input_tokens: 100, output_tokens: 50 };
let ended = false;

/** Each call costs $0.25. Like Claude Code, it reports the cost of the whole session. */
function pay(calls) {
  const bill = path.join(home, `bill-${resumed ?? `session-${call}`}`);
  fs.appendFileSync(bill, '.'.repeat(calls));
  return fs.readFileSync(bill).length * 0.25;
}

const agent = {
  call,
  prompt,
  args,
  env,
  fs,
  git,
  emit,
  checklist,
  openTasks,
  raw: write,
  jobDir: process.env.RALPHSS_JOB_DIR,
  gate: checklist && path.join(checklist, '..', 'verify.sh'),
  sleep: (ms) => new Promise((resolve) => setTimeout(resolve, ms)),
  hang: () => new Promise(() => setInterval(() => {}, 1000)),
  /** Tells the test that the agent has got this far. */
  mark: (name, value = '') => fs.writeFileSync(path.join(home, name), String(value)),
  async awaitMarks(...names) {
    while (!names.every((name) => fs.existsSync(path.join(home, name)))) await agent.sleep(10);
  },
  write(file, text = 'done\n') {
    fs.mkdirSync(path.dirname(file), { recursive: true });
    fs.writeFileSync(file, text);
  },
  edit(file, from, to) {
    fs.writeFileSync(`${file}.new`, fs.readFileSync(file, 'utf8').replace(from, to));
    fs.renameSync(`${file}.new`, file);
  },
  tick: () => agent.edit(checklist, /^- \[ \]/m, '- [x]'),
  tickAll: () => agent.edit(checklist, /^- \[ \]/gm, '- [x]'),
  commit(message, ...files) {
    git('add', '--', ...files);
    git('commit', '-q', '-m', message, '--', ...files);
  },
  /** Does the next task, "Create FILE". */
  work({ commit = true } = {}) {
    const [task] = openTasks();
    const file = task.split(' ').at(-1);
    agent.write(file);
    agent.tick();
    if (commit) agent.commit(task, file);
    agent.status(openTasks().length === 0, task);
  },
  daemon: () => spawn('sleep', ['60'], { detached: true, stdio: 'ignore' }).unref(),
  /** Starts a child in its own session that ignores SIGTERM, and marks its pid. */
  async stubbornChild(name, stdio = 'ignore') {
    const file = path.join(home, name);
    spawn('sh', ['-c', 'trap "" TERM HUP INT; echo $$ > "$0.tmp"; mv "$0.tmp" "$0"; exec sleep 120', file], {
      detached: true,
      stdio,
    }).unref();
    while (!fs.existsSync(file)) await agent.sleep(10);
  },
  say: (text) => emit({ type: 'assistant', message: { id: 'm', content: [{ type: 'text', text }] } }),
  tool(name, input, output) {
    emit({ type: 'assistant', message: { id: 'm', content: [{ type: 'tool_use', id: 't', name, input }] } });
    if (output !== undefined)
      emit({ type: 'user', message: { content: [{ type: 'tool_result', tool_use_id: 't', content: output }] } });
  },
  answer(result) {
    const cost = ended ? 0 : 1;
    ended = true;
    agent.say(result);
    emit({
      type: 'result',
      subtype: 'success',
      is_error: false,
      num_turns: 1,
      result,
      total_cost_usd: pay(cost),
      usage,
    });
  },
  status(exit, summary = 'worked', status = exit ? 'COMPLETE' : 'IN_PROGRESS') {
    agent.answer(
      `---RALPH_STATUS---\nSTATUS: ${status}\nEXIT_SIGNAL: ${exit}\nSUMMARY: ${summary}\n---RALPH_STATUS---`,
    );
  },
  fail(error, result) {
    ended = true;
    emit({ type: 'assistant', error, message: { model: '<synthetic>', content: [{ type: 'text', text: result }] } });
    emit({ type: 'result', subtype: 'success', is_error: true, num_turns: 1, result, total_cost_usd: 0 });
    process.exitCode = 1;
  },
  limit(resetsAt) {
    emit({ type: 'rate_limit_event', rate_limit_info: { status: 'rejected', resetsAt } });
    agent.fail('rate_limit', "You've hit your 5-hour limit");
  },
};

emit({ type: 'system', subtype: 'init', apiKeySource: process.env.ANTHROPIC_API_KEY ? 'ANTHROPIC_API_KEY' : 'none' });
void Promise.resolve(require(path.join(home, 'script.cjs'))(agent)).then(
  () => ended || agent.answer('Nothing more to say.'),
);
