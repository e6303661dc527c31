// The demo's stand-in for a coding agent. It calls no model: it plays the scene whose cue is in its prompt.
import { readFileSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { execa } from 'execa';
import fs from 'fs-extra';
import { parse } from 'yaml';
import { packagePath } from '../system/paths.js';

interface Scene {
  cue: string;
  say: string[];
  write?: Record<string, string>;
  /** The answer that a reviewer gives. */
  answer?: object;
  commit?: string;
}

const prompt = readFileSync(0, 'utf8');
const scenes: Scene[] = parse(readFileSync(packagePath('templates/demo/scenes.yaml'), 'utf8'));
const scene = scenes.find(({ cue }) => prompt.includes(cue));
if (!scene) throw new Error('The script has no scene for this prompt.');

for (const line of scene.say) {
  console.log(line);
  await sleep(Number(process.argv[2]));
}
for (const [path, content] of Object.entries(scene.write ?? {})) fs.outputFileSync(path, content);
if (scene.answer) console.log(['```json', JSON.stringify(scene.answer), '```'].join('\n'));
if (scene.commit) {
  const checklist = process.env.RALPHSS_CHECKLIST ?? '';
  const ticked = readFileSync(checklist, 'utf8').replace('- [ ]', '- [x]');
  writeFileSync(checklist, ticked);
  await execa('git', ['add', '--', '.']);
  await execa('git', ['commit', '--quiet', '-m', scene.commit]);
  const isLast = !ticked.includes('- [ ]');
  const block = [
    `STATUS: ${isLast ? 'COMPLETE' : 'IN_PROGRESS'}`,
    `EXIT_SIGNAL: ${isLast}`,
    `SUMMARY: ${scene.commit}`,
  ];
  console.log(['---RALPH_STATUS---', ...block, '---RALPH_STATUS---'].join('\n'));
}
