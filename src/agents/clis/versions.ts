import { basename, dirname, join } from 'node:path';
import fs from 'fs-extra';
import { ancestors } from '../../system/paths.js';
import { object, text } from '../json.js';
import type { CliSpec } from './cli-spec.js';

export const versionIn = (text: string): string | undefined => /\d+\.\d+\.\d+/.exec(text)?.[0];

const isOlder = (version: string, than: string): boolean => version.localeCompare(than, 'en', { numeric: true }) < 0;

/** Reads the version from the files of the installation, because some CLIs take seconds to answer `--version`. */
export function installedVersion(path: string, program: string): string | undefined {
  const real = fs.realpathSync(path);
  if (basename(dirname(real)) === 'versions') return versionIn(basename(real));
  const manifests = ancestors(dirname(real))
    .slice(0, 2)
    .map((dir) => object(fs.readJsonSync(join(dir, 'package.json'), { throws: false })));
  return versionIn(text(manifests.find(({ bin }) => program in object(bin))?.version));
}

export function tooOld(spec: CliSpec, version: string | undefined): { message: string; fix: string } | undefined {
  if (!version || !spec.oldestVersion || !isOlder(version, spec.oldestVersion)) return undefined;
  return {
    message: `${spec.program} ${version} is too old: ralphss needs ${spec.oldestVersion} or later.`,
    fix: spec.installFix,
  };
}
