import { delimiter, join, posix } from 'node:path';
import { isDirectory } from '../system/files.js';
import { ancestors, isInside, treeTop } from '../system/paths.js';
import type { Ecosystem } from './ecosystem.js';
import { listen } from './node/listen.js';
import { graftManifest } from './node/manifest.js';
import { recognise } from './node/toolchain.js';

export const node: Ecosystem = {
  recognise,
  listen,
  manifestPaths: /(^|\/)package\.json$/,
  testPaths:
    /(^|\/)__(tests|mocks|snapshots)__\/|([._-](tests?|specs?|cy)(-d)?|(^|\/)tests?([_.-][^/]*)?)\.[cm]?[jt]sx?(\.snap)?$/,
  setUpPaths:
    /(^|\/)(\.mocharc\.\w+|\.(c8|nyc|tap)rc(\.\w+)?|setupTests\.\w+|(jest|vitest|ava|playwright|karma|cypress)([.-][\w-]+)?[.-](config|conf|setup|workspace)\.\w+)$/,
  graftFor: (path, words) => (posix.basename(path) === 'package.json' ? graftManifest(words) : undefined),
  isPackageFolder: (_top, path) => /(^|\/)(node_modules|\.yarn(\/(cache|unplugged))?)\/?$/.test(path),
  // Yarn's Plug'n'Play keeps in single files what other package managers keep in node_modules.
  localSettings: /(^|\/)(\.npmrc|\.yarnrc(\.yml)?|\.pnp\.(c?js|loader\.mjs|data\.json)|\.yarn\/install-state\.gz)$/,
  activate(dir, env) {
    const top = treeTop(dir);
    const programs = ancestors(dir)
      .filter((folder) => isInside(top, folder))
      .map((folder) => join(folder, 'node_modules', '.bin'))
      .filter(isDirectory);
    env.PATH = [...programs, env.PATH].join(delimiter);
    // pnpm treats a copied node_modules as stale, and would install again before it runs a script.
    env.pnpm_config_verify_deps_before_run = 'false';
    // If ralphss was itself started by a node:test file, `node --test` would inherit this and run nothing.
    delete env.NODE_TEST_CONTEXT;
  },
};
