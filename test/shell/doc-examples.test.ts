import { join } from 'node:path';
import fs from 'fs-extra';
import { expect, test } from 'vitest';
import { BIN, expectExit, PACKAGE, Project } from '../support/project.ts';

const page = fs.readFileSync(join(PACKAGE, 'docs/loops.md'), 'utf8');
const examples = page.match(/^ralphss (loop|queue|pipeline) .*/gm);

test.for(examples)('%s', async (example) => {
  const files = {
    'PROMPT.md': 'Work.',
    'prd.json': '{"stories":[{"id":"A","title":"a","passes":false}]}',
    'tickets/1.md': 'A ticket.',
    'pipeline.toml': /```toml\n([^`]*)/.exec(page)[1],
    ...Object.fromEntries(['tdd', 'fix', 'code-review'].map((name) => [`prompts/${name}.md`, `The ${name} prompt.`])),
  };
  const project = new Project({ files }).agent((agent) => {
    agent.edit('prd.json', 'false', 'true');
    agent.status(true);
  });
  project.program('make', 'exit 0');
  project.program('ralphss', `exec node '${BIN}' "$@"`);
  const running = project.exec('sh', ['-c', `exec ${example}`], { env: { RALPHSS_PROMPTS: 'prompts' } });
  const goesOn = /--every|--serve/.test(example);
  running.stdout.on('data', (chunk) => goesOn && String(chunk).includes('Waiting for tasks') && running.kill('SIGINT'));
  const result = await running;
  expectExit(result, goesOn ? 130 : 0);
  if (example.includes('--dry-run'))
    expect([result.stdout, project.has('.ralphss')]).toEqual([
      expect.stringMatching(/Command: claude -p.*Prompt:/s),
      false,
    ]);
  else if (!goesOn) expect(project.calls.length).toBeGreaterThan(0);
});

const pages = [
  'README.md',
  ...fs.readdirSync(join(PACKAGE, 'docs')).map((name) => `docs/${name}`),
  ...fs.readdirSync(join(PACKAGE, 'skills')).map((name) => `skills/${name}/SKILL.md`),
].filter((path) => path.endsWith('.md'));

/** The flags that the manual and the skills give to each command, in code blocks and in code spans. */
function flagsByCommand() {
  const flags = new Map();
  for (const path of pages) {
    const text = fs.readFileSync(join(PACKAGE, path), 'utf8');
    const blocks = [...text.matchAll(/^```(?:sh|console)\n(.*?)^```$/gms)].map(([, block]) => block).join('');
    const calls = [
      ...blocks.matchAll(/^(?:\$ )?ralphss ([a-z]+)(.*)/gm),
      ...text.matchAll(/`ralphss ([a-z]+)([^`]*)`/g),
    ];
    for (const [, command, words] of calls) {
      const own = words.replace(/"[^"]*"|'[^']*'| -- .*| #.*/g, '');
      flags.set(command, [...(flags.get(command) ?? []), ...(own.match(/(?<= )--[a-z-]+/g) ?? [])]);
    }
  }
  return [...flags];
}

test.for(flagsByCommand())('`ralphss %s` has the flags that the manual gives it', async ([command, flags]) => {
  const { stdout } = await new Project({ git: false }).cli([command, '--help', '--all']);
  expect(stdout).toContain(`Usage: ralphss ${command} `);
  const known = stdout.match(/--[a-z-]+/g);
  expect(flags.filter((flag) => !known.includes(flag))).toEqual([]);
});
