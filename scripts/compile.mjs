// Compiles src/ into a fresh dist/. It is not named "build": npm gives git packages with such a script a nested install.
import { execFileSync } from 'node:child_process';
import { chmodSync, readFileSync, rmSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

const path = (name) => fileURLToPath(new URL(`../${name}`, import.meta.url));

rmSync(path('dist'), { recursive: true, force: true });
try {
  execFileSync(process.execPath, [path('node_modules/typescript/bin/tsc')], { cwd: path(''), stdio: 'inherit' });
} catch {
  process.exit(1);
}

// Loading a dozen small modules takes longer than all else that `--help` does, so what it needs becomes one file.
const commandsStayApart = {
  name: 'commands stay apart',
  setup: (bundler) =>
    bundler.onResolve({ filter: /./ }, ({ kind }) => (kind === 'dynamic-import' ? { external: true } : null)),
};
await build({
  entryPoints: [path('src/cli/main.ts')],
  outfile: path('dist/cli/main.js'),
  bundle: true,
  platform: 'node',
  format: 'esm',
  plugins: [commandsStayApart],
  // commander is CommonJS.
  banner: {
    js: "import { createRequire as requireFrom } from 'node:module';\nconst require = requireFrom(import.meta.url);",
  },
});

for (const bin of Object.values(JSON.parse(readFileSync(path('package.json'), 'utf8')).bin))
  chmodSync(path(bin), 0o755);
