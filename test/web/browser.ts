import { createRequire } from 'node:module';
import fs from 'fs-extra';
import { chromium } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import which from 'which';

let browser = null;
beforeAll(async () => {
  const args = [
    '--disable-gpu',
    '--disable-quic',
    '--disable-background-networking',
    '--disable-component-update',
    '--disable-sync',
  ];
  browser = await chromium.launch({ executablePath: process.env.CHROMIUM ?? which.sync('chromium'), args });
});
afterAll(() => browser.close());

export const soon = (read) => expect.poll(read, { timeout: 30_000 });
export const textOf = (locator) => soon(() => locator.innerText());
export const pathsOn = (page) => () => page.locator('.file > summary code').allTextContents();
/** Resolves once the server has stored a draft with that text. */
export const draftSaved = (page, text) =>
  page.waitForResponse(
    (response) => response.url().includes('/api/drafts') && response.request().postData().includes(text),
  );

/** Whether the element is where a reader can see it, with nothing scrolled over it. */
export const isInView = (locator) =>
  locator.evaluate((element) => {
    const { left, top } = element.getClientRects()[0];
    return element.contains(element.ownerDocument.elementFromPoint(left + 4, top + 8));
  });

export async function serve(project, ...flags) {
  const server = project.cli(['ui', '--no-open', ...flags]);
  const address = await new Promise((resolve) =>
    server.stdout.once('data', (chunk) => resolve(String(chunk).split('\n')[0])),
  );
  return { server, address };
}

export async function open(project, options = {}) {
  const { server, address } = await serve(project);
  const context = await browser.newContext(options);
  context.setDefaultTimeout(30_000);
  const page = await context.newPage();
  const errors = [];
  page.on('pageerror', (error) => errors.push(error.message));
  onTestFinished(async () => {
    await context.close();
    await project.cli(['stop', '--now']);
    expect(errors).toEqual([]);
  });
  await page.goto(address);
  const pick = (title) => page.getByRole('navigation', { name: 'Jobs' }).getByText(title).first().click();
  const link = (name) => page.getByRole('link', { name, exact: true }).first();
  return { page, server, address, pick, link, button: (name) => page.getByRole('button', { name, exact: true }) };
}

const AXE = fs.readFileSync(createRequire(import.meta.url).resolve('axe-core'), 'utf8');

/** Holds the screen to axe, light and dark, wide and narrow. `SHOTS=DIR` keeps a picture of each. */
export async function expectAccessible(page, name) {
  await page.evaluate(AXE);
  for (const [colorScheme, width, height] of [
    ['light', 1280, 860],
    ['dark', 390, 700],
    ['dark', 1280, 860],
    ['light', 390, 700],
  ]) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height });
    if (process.env.SHOTS) await page.screenshot({ path: `${process.env.SHOTS}/${name}-${colorScheme}-${width}.png` });
    const { violations } = await page.evaluate('axe.run()');
    const found = violations.map(
      ({ id, nodes }) => `${name} ${colorScheme} ${width} ${id}: ${nodes[0].html.slice(0, 150)}`,
    );
    expect.soft(found, found.join('\n')).toEqual([]);
    expect.soft(await page.evaluate('document.documentElement.scrollWidth')).toBe(width);
  }
  await page.setViewportSize({ width: 1280, height: 860 });
}
