// What a plan costs in each context, beside one unbroken session. docs/performance.md has the method.
import { expect, test } from 'vitest';
import { isReview, statusBlock } from '../../test/agents/model-server.ts';
import { useReal } from '../../test/agents/real.ts';
import { expectExit, Project } from '../../test/support/project.ts';
import { claudeCache, codexCache, tokensOf } from './caches.js';

const CORE = ['src/model.js', 'src/store.js', 'src/errors.js'];
/** Tool calls, and the tokens that each writes and prints. A real model's review of two tasks took about this much. */
const REVIEW = { calls: 2, written: 300, printed: 1000 };
const numbers = (count, from = 1) => Array.from({ length: count }, (_, at) => from + at);

/** About that many tokens, in lines of a usual length that name their file. */
const filler = (name, tokens) =>
  numbers(tokens / 20)
    .map((line) => `// ${name} line ${line}: `.padEnd(79, 'what it does, and why. ').concat('\n'))
    .join('');

function planOf({ tasks, phases }) {
  const size = tasks / phases;
  const task = (n) => `- [ ] Create src/rule-${n}.js from legacy/old-${n}.js, on top of src/model.js\n`;
  const phase = (p) =>
    `## Phase ${p}: Rules\n\n${numbers(size, (p - 1) * size + 1)
      .map(task)
      .join('')}\nVerify: \`test -f src/rule-${p * size}.js\`\n`;
  return `# Rules\n\n${filler('background', 800).replaceAll('// ', '')}\n${numbers(phases).map(phase).join('\n')}`;
}

/** As a real model reviewed: a few commands that try the work and print what they find, and then the answer. */
function reviewerOf({ tasks, phases }) {
  const size = tasks / phases;
  const replies = numbers(phases).flatMap((p) => {
    const requirements = numbers(size).map((task) => {
      const file = `src/rule-${(p - 1) * size + task}.js`;
      return { task, quote: `Create ${file}`, verdict: 'met', command: `test -f ${file}`, code: [`${file}:1`] };
    });
    return [
      ...numbers(REVIEW.calls).map((call) => ({
        shell: `: <<'END'\n${filler(`try ${call}`, REVIEW.written)}END\ncat review-output.txt`,
      })),
      { text: `${filler('finding', 100)}\n\`\`\`json\n${JSON.stringify({ requirements })}\n\`\`\`` },
    ];
  });
  return () => replies.shift();
}

/** The same model serves every context. It reads the three core files whenever its context lacks them. */
function modelOf({ tasks, phases, isBusy, isOneSession }) {
  const replies = numbers(tasks).flatMap((n) => [
    ...(isBusy ? [{ read: `legacy/old-${n}.js` }] : []),
    { write: [`src/rule-${n}.js`, filler(`rule ${n}`, isBusy ? 400 : 100)] },
    ...(isBusy ? [{ shell: 'cat test-output.txt' }] : []),
    {
      shell: `${isOneSession ? '' : `sed -i.bak '/rule-${n}.js/s/\\[ \\]/[x]/' "$RALPHSS_CHECKLIST" && `}git add src && git commit -m 'Rule ${n}'`,
    },
    ...(isOneSession && n < tasks ? [] : [{ text: statusBlock(n % (tasks / phases) === 0) }]),
  ]);
  return (context) => {
    const unread = CORE.find((file) => !context.includes(`${file} line 1:`));
    return unread ? { read: unread } : replies.shift();
  };
}

async function night(agent, work, flags) {
  const instructions = filler('instructions', 2000);
  const files = {
    'CLAUDE.md': instructions,
    'AGENTS.md': instructions,
    'test-output.txt': filler('test', 1000),
    'review-output.txt': filler('tried', REVIEW.printed),
    'plan.md': planOf(work),
    ...Object.fromEntries(CORE.map((file) => [file, filler(file, 2000)])),
    ...Object.fromEntries(numbers(work.tasks).map((n) => [`legacy/old-${n}.js`, filler(`old ${n}`, 1200)])),
  };
  const project = new Project({ files });
  const caches = agent === 'claude' ? [claudeCache(false), claudeCache(true)] : [codexCache()];
  const [builder, reviewer] = [modelOf({ ...work, isOneSession: !flags }), reviewerOf(work)];
  const bills = [];
  const model = await useReal(project, agent, (asked) => {
    const reply = (isReview(asked) ? reviewer : builder)(JSON.stringify(asked.body));
    const [bill, longLived] = caches.map((priced) => priced(asked.body, tokensOf(JSON.stringify(reply))));
    bills.push({ ...bill, longCost: longLived?.cost ?? 0, reviewCost: isReview(asked) ? bill.cost : 0 });
    model.requests.length = 0;
    return { ...reply, usage: bills.at(-1).usage };
  });
  const words = flags ? ['run', 'plan.md', ...flags] : ['loop', files['plan.md'], '--no-auto-instruction', '-n', '1'];
  expectExit(await project.cli([...words, '--agent', agent]), 0);
  expect(project.subjects()).toEqual(numbers(work.tasks).map((n) => `Rule ${n}`));
  const sum = (key) => bills.reduce((total, bill) => total + bill[key], 0);
  return {
    cost: sum('cost'),
    longCost: sum('longCost'),
    reviewCost: sum('reviewCost'),
    cached: sum('read') / sum('size'),
    peak: Math.max(...bills.map(({ size }) => size)),
  };
}

// FLAGS="--max-context 40000,--context keep" tries others.
const FLAGS = (process.env.FLAGS ?? ',--context fresh').split(',');
const WORK = [
  { tasks: 8, phases: 1, isBusy: false },
  { tasks: 8, phases: 2, isBusy: true },
  { tasks: 40, phases: 8, isBusy: true },
];

for (const agent of ['claude', 'codex'])
  for (const work of WORK)
    test(`${agent}, ${work.tasks} ${work.isBusy ? 'usual' : 'tiny'} tasks`, async () => {
      const one = await night(agent, work);
      const rows = [['one session', one]];
      for (const flags of FLAGS)
        rows.push([
          flags || 'default',
          await night(agent, work, [...flags.split(' ').filter(Boolean), work.isBusy ? '--review' : '--no-review']),
        ]);
      const line = ([name, { cost, longCost, reviewCost, cached, peak }]) =>
        [
          `  ${name.padEnd(24)}$${cost.toFixed(2)}  ${(cost / one.cost).toFixed(2)}×`,
          longCost && `${(longCost / one.longCost).toFixed(2)}× with a cache of an hour`,
          reviewCost && `${(reviewCost / one.cost).toFixed(2)}× of it for reviews`,
          `${Math.round(cached * 100)}% from cache, ${peak} tokens at most`,
        ]
          .filter(Boolean)
          .join(', ');
      console.log(rows.map(line).join('\n'));
    });
