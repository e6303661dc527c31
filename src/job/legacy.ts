// Job directories made by ralph-super-simple have no job.toml, so the job is read from its folders.
import { join } from 'node:path';
import fs from 'fs-extra';
import { UserError } from '../system/errors.js';
import { isFile, listDir, readTextIfPresent } from '../system/files.js';
import type { Job, Phase } from './job.js';
import { JOB_FILE, LOGS_DIR, OWN_LOGS, PHASE_FILES, PHASES_DIR, phaseFiles } from './layout.js';

const LAST_PASSED_FILE = '.current_phase';

const isPhaseDir = (dir: string): boolean => isFile(phaseFiles(dir).prompt) && isFile(phaseFiles(dir).checklist);

function phaseNames(dir: string): string[] {
  const names = listDir(join(dir, PHASES_DIR)).filter((name) => isFile(phaseFiles(join(dir, PHASES_DIR, name)).prompt));
  return names.sort((a, b) => a.localeCompare(b, 'en', { numeric: true }));
}

export function isLegacyJob(dir: string): boolean {
  return !isFile(join(dir, JOB_FILE)) && (phaseNames(dir).length > 0 || isPhaseDir(dir));
}

export function legacyPhases(dir: string): Phase[] {
  const names = phaseNames(dir);
  const marker = join(dir, LAST_PASSED_FILE);
  const lastPassed = readTextIfPresent(marker)?.trim();
  if (lastPassed && names.length > 0 && !names.includes(lastPassed)) {
    throw new UserError(
      `${marker} names "${lastPassed}", which is not in phases/.`,
      'Correct it, or remove it to start from the first phase.',
    );
  }
  return (names.length > 0 ? names : ['phase-1']).map((name, index): Phase => {
    const files = phaseFiles(names.length > 0 ? join(dir, PHASES_DIR, name) : dir);
    return {
      ...files,
      name,
      title: /^# +(.+)/m.exec(readTextIfPresent(files.prompt) ?? '')?.[1] ?? name,
      dependsOn: names.slice(0, index).slice(-1),
      recheck: true,
      passedBefore: index <= names.indexOf(lastPassed ?? ''),
    };
  });
}

/** A legacy job's prompts expect a link to the current checklist at the job's root, and its logs need a .gitignore. */
export function prepareLegacyPhase({ dir, root }: Job, phase: Phase): void {
  if (!isLegacyJob(dir)) return;
  const ignore = join(dir, LOGS_DIR, '.gitignore');
  if (!isFile(ignore))
    fs.outputFileSync(ignore, (dir === root ? OWN_LOGS : ['*']).map((name) => `/${name}\n`).join(''));
  const link = join(dir, PHASE_FILES.checklist);
  if (fs.lstatSync(link, { throwIfNoEntry: false })?.isSymbolicLink() === false || process.platform === 'win32') return;
  fs.rmSync(link, { force: true });
  fs.symlinkSync(join(PHASES_DIR, phase.name, PHASE_FILES.checklist), link);
}
