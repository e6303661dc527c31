import { join, resolve } from 'node:path';

export const ROOT = resolve(import.meta.dirname, '../..');

/** One row a release. `unlisted` are the flags that no `--help` of it shows, by command, or under `settings`. */
const TABLE = [
  {
    name: 'format 1',
    commit: 'ba2e86fd411a17a244c5e59cb0d6fceff62cf2ec',
    unlisted: {
      run: [['--only-messages'], ['--as-before']],
      settings: [
        ['--provider', 'claude'],
        ['--state', 'prd.json'],
        ['-s', 'prd.json'],
      ],
    },
  },
];

const buildAt = (dir) => ({ dir, bin: join(dir, 'dist/cli/ralphss.cjs') });

export const CURRENT = buildAt(ROOT);
export const RELEASES = TABLE.map((row) => ({
  ...row,
  ...buildAt(join(ROOT, 'node_modules/.cache/ralphss-releases', row.commit)),
}));
