// Classifies files by their names.
import { join } from 'node:path';
import ignore from 'ignore';
import { listIfReadable } from './files.js';

function matching(patterns: string): (path: string) => boolean {
  const rules = ignore({ allowRelativePaths: true }).add(patterns.trim().split(/\s+/));
  return (path) => rules.ignores(path);
}

export const hasSecretName = matching(`
  .env .env.* *.env .envrc .dev.vars !.env/ !*.example !*.sample !*.template !*.dist !*.defaults !.env.d.ts
  *.key *.p12 *.pfx *.jks *.keystore *.kdbx *.ppk id_rsa id_dsa id_ecdsa id_ed25519
  .netrc .pgpass .pypirc .git-credentials .htpasswd **/.aws/credentials
  credentials.json client_secret*.json service-account*.json secrets.json secrets.yml secrets.yaml secrets.toml
  *.tfstate *.tfstate.backup
`);

/** What compilers, test runners and editors write, and can write again. */
export const isByProduct = matching(`
  *.o *.pyc *.class *.tsbuildinfo .eslintcache .DS_Store Thumbs.db *.swp nohup.out npm-debug.log* yarn-error.log
  .coverage coverage.xml coverage.out lcov.info junit.xml junit-*.xml /coverage/ lcov-report/ htmlcov/ .nyc_output/
  /test-results/ playwright-report/ __pycache__/ .pytest_cache/ .mypy_cache/ .ruff_cache/ *.egg-info/
  .next/ .nuxt/ .svelte-kit/ .turbo/ .parcel-cache/ .gradle/
`);

/** A folder with one of these names is taken for build output when git ignores the folder. */
export const isBuildFolder: (path: string) => boolean = matching('dist/ target/ coverage/ .cache/');

const PACKAGES_FOLDER =
  /^(?:.*?\/)??(?:node_modules|bower_components|\.pnpm-store|\.venv|\.tox|\.terraform|vendor\/bundle)\//;
/** Virtualenvs, Cargo's target folder and Composer's vendor folder can have any name. These files mark them. */
const PACKAGES_MARK = /^(.*\/)(?:pyvenv\.cfg|CACHEDIR\.TAG|(?<=vendor\/)autoload\.php)$/;

/** Returns a function that finds the package folder around a path. `paths` is searched for marker files. */
export function packageFolders(paths: Iterable<string>): (path: string) => string | undefined {
  const marked: string[] = [];
  for (const path of paths) {
    const folder = PACKAGES_MARK.exec(path)?.[1];
    if (folder) marked.push(folder);
  }
  return (path) => marked.find((folder) => path.startsWith(folder)) ?? PACKAGES_FOLDER.exec(path)?.[0];
}

/** Whether an ignored path can be made again by a command, so that nobody will miss it. */
export function isRebuildable(top: string, path: string): boolean {
  const marks = path.endsWith('/') ? listIfReadable(join(top, path)).map(({ name }) => path + name) : [];
  return isByProduct(path) || isBuildFolder(path) || packageFolders(marks)(path) !== undefined;
}
