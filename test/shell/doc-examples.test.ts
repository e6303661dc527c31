import { join } from 'node:path';
import fs from 'fs-extra';
import { expect, test } from 'vitest';
import { BIN, expectExit, PACKAGE, Project } from '../support/project.ts';

const page = fs.readFileSync(join(PACKAGE, 'docs/loops.md'), 'utf8');
const examples = page.match(/^ralphss .*/gm);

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
