// The project and the scripted agent behind docs/first-night.md.

import { BIN, Project } from './project.ts';

const testOf = (name, cases) => `import assert from 'node:assert';
import test from 'node:test';
import { ${name} } from '../${name}.js';

${cases.map(([title, given, wanted]) => `test('${title}', () => assert.equal(${name}(${given}), ${wanted}));`).join('\n')}
`;
const HYPHENS = ['joins words with hyphens', "'Hello, World!'", "'hello-world'"];
const slugify = (letters) =>
  `export const slugify = (title) => title.toLowerCase().match(/[${letters}0-9]+/gu).join('-');\n`;
const met = (task, quote, test, code) => ({ task, quote, verdict: 'met', tests: [test], code: [code] });

/** The agent's calls, in order. */
const CALLS = [
  {
    write: {
      'slugify.js': `// TODO: letters with accents are dropped\n${slugify('a-z')}`,
      'test/slugify.js': testOf('slugify', [HYPHENS]),
    },
    commit: 'Add slugify',
  },
  { requirements: [met(1, 'Add `slugify(title)`', 'joins words', 'slugify.js:2')] },
  { question: 'How many characters may an excerpt have?' },
  {
    write: {
      'slugify.js': slugify('\\p{L}'),
      'test/slugify.js': testOf('slugify', [HYPHENS, ['keeps accents', "'Café'", "'café'"]]),
    },
    commit: 'Keep accents in slugs',
  },
  {
    requirements: [
      met(1, 'Add `slugify(title)`', 'joins words', 'slugify.js:1'),
      met(1, 'Keep letters with accents', 'keeps accents', 'slugify.js:1'),
    ],
  },
  {
    write: {
      'excerpt.js': 'export const excerpt = (text) => text.slice(0, 80);\n',
      'test/excerpt.js': testOf('excerpt', [['cuts at 80 characters', "'a'.repeat(99)", "'a'.repeat(80)"]]),
    },
    commit: 'Add excerpt',
  },
  { requirements: [met(1, 'shortens a long post', 'cuts at 80', 'excerpt.js:1')] },
  {
    write: { 'README.md': '# Blog\n\n`slugify(title)` makes a URL slug, and `excerpt(text)` keeps 80 characters.\n' },
    commit: 'Describe both functions',
  },
  {
    requirements: [
      { task: 1, quote: 'Describe both functions', verdict: 'read', why: 'It matches the code', code: ['README.md:3'] },
    ],
  },
];

function play(agent, calls) {
  const { write, commit, question, requirements } = calls[agent.call - 1];
  if (requirements) return agent.answer(`\`\`\`json\n${JSON.stringify({ requirements })}\n\`\`\``);
  if (question) return agent.answer(`---RALPH_STATUS---\nSTATUS: BLOCKED\nQUESTION: ${question}\n---RALPH_STATUS---`);
  for (const [path, text] of Object.entries(write)) agent.write(path, text);
  agent.tick();
  agent.commit(commit, ...Object.keys(write));
  agent.status(true, commit);
}

export function blogProject(plan) {
  const files = {
    'README.md': '# Blog\n',
    'package.json': '{ "type": "module", "scripts": { "test": "node --test" } }\n',
    'words.js': 'export const words = (text) => text.split(" ").length;\n',
    'test/words.js': testOf('words', [['counts words', "'a b'", '2']]),
  };
  const project = new Project({ name: 'blog', files }).agent(play, CALLS);
  delete project.env.RALPHSS_REVIEW;
  project.program('ralphss', `exec node '${BIN}' "$@"`);
  project.program('npm', 'exec node --test');
  project.write('plan.md', plan);
  return project;
}
