import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import fs from 'fs-extra';
import { RELEASES, ROOT } from './releases.ts';

/** Builds each release from git's history, with its own lock file, unless that has been done. */
export default async function buildReleases() {
  for (const release of RELEASES) if (!fs.existsSync(release.bin)) await build(release);
}

async function build({ name, commit, dir }) {
  const found = await execa('git', ['cat-file', '-e', `${commit}^{commit}`], { cwd: ROOT, reject: false });
  if (found.failed)
    throw new Error(
      `The release "${name}" is commit ${commit}, which is not in this clone. ` +
        'These tests need the whole history: in a shallow clone, run `git fetch --unshallow`.',
    );
  console.log(`Building the release "${name}", once.`);
  // Not in place, since esbuild ignores a tsconfig.json under node_modules.
  const scratch = fs.mkdtempSync(join(tmpdir(), 'ralphss-release-'));
  const [archive, cwd, arriving] = [join(scratch, 'release.tar'), join(scratch, 'package'), `${dir}.${process.pid}`];
  try {
    fs.ensureDirSync(cwd);
    await execa('git', ['archive', '--output', archive, commit], { cwd: ROOT });
    await execa('tar', ['-xf', archive], { cwd });
    await execa('npm', ['ci', '--include=dev', '--ignore-scripts', '--prefer-offline', '--no-audit'], { cwd });
    await execa('npm', ['run', 'compile'], { cwd });
    // A move between disks can be cut short, and a rename cannot.
    fs.moveSync(cwd, arriving);
    fs.removeSync(dir);
    fs.renameSync(arriving, dir);
  } finally {
    for (const left of [scratch, arriving]) fs.removeSync(left);
  }
}
