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

const pages = ['README.md', 'CHANGELOG.md', ...fs.readdirSync(join(PACKAGE, 'docs')).map((name) => `docs/${name}`)];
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

test('the README lists every page', () => {
  const readme = fs.readFileSync(join(PACKAGE, 'README.md'), 'utf8');
  expect(pages.filter((page) => /^docs\/.*\.md$/.test(page) && !readme.includes(`](${page})`))).toEqual([]);
});

// Even `npx --no-install` asks the registry about a package that is not installed.
test.for(fs.readdirSync(join(PACKAGE, 'skills')))('the skill %s calls ralphss without npx', (skill) => {
  expect(fs.readFileSync(join(PACKAGE, 'skills', skill, 'SKILL.md'), 'utf8')).not.toContain('npx');
});
