// npm run bench [-- NAME...]. docs/performance.md has the method and the figures.
import { cpus } from 'node:os';

const ALL = [
  'start',
  'plans',
  'checkout',
  'turns',
  'untracked',
  'proof',
  'flood',
  'queue',
  'parallel',
  'page',
  'status',
  'paths',
  'context',
];
const wanted = process.argv.length > 2 ? process.argv.slice(2) : ALL;
console.log(`Node ${process.version}, ${cpus().length} × ${cpus()[0].model}`);
for (const name of wanted) {
  console.log(`\n${name}`);
  await (await import(`./${name}.mjs`)).default();
}
