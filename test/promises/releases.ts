import { join, resolve } from 'node:path';

export const ROOT = resolve(import.meta.dirname, '../..');

const TABLE = [
  { format: 1, commit: 'ba2e86fd411a17a244c5e59cb0d6fceff62cf2ec' },
  { format: 2, commit: '160acdc89a0c7fe1c87fba8176e82ac0d85d5f2e' },
];

const buildAt = (dir) => ({ dir, bin: join(dir, 'dist/cli/ralphss.cjs') });

export const CURRENT = buildAt(ROOT);
export const RELEASES = TABLE.map((row) => ({
  ...row,
  name: `format ${row.format}`,
  ...buildAt(join(ROOT, 'node_modules/.cache/ralphss-releases', row.commit)),
}));

/** The releases that have what came with that format. */
export const releasesFrom = (format) => RELEASES.filter((release) => release.format >= format);
