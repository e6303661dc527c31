import { dirname, join } from 'node:path';
import fs from 'fs-extra';
import { expect, test } from 'vitest';
import { PAGE, withTables } from '../../scripts/settings-doc.mjs';
import { PACKAGE } from '../support/project.ts';

test('the tables of settings are up to date; `npm run docs` writes them', () => {
  const page = fs.readFileSync(PAGE, 'utf8');
  expect(page).toContain('| `max-cost` |');
  expect(page).toBe(withTables(page));
});

const pages = ['README.md', ...fs.readdirSync(join(PACKAGE, 'docs')).map((name) => `docs/${name}`)];
const anchorsOf = (text) =>
  [...text.matchAll(/^#+ (.*)/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

test.for(pages.filter((page) => page.endsWith('.md')))('the links of %s lead somewhere', (page) => {
  const links = [...fs.readFileSync(join(PACKAGE, page), 'utf8').matchAll(/\]\((?!http)([^)#]*)#?([^)]*)\)/g)];
  const broken = links.filter(([, file, anchor]) => {
    const path = join(PACKAGE, file ? join(dirname(page), file) : page);
    return !fs.existsSync(path) || (anchor && !anchorsOf(fs.readFileSync(path, 'utf8')).includes(anchor));
  });
  expect(broken.map(([link]) => link)).toEqual([]);
});
