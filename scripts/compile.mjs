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

// Finding and loading hundreds of small modules would be most of a command's time, so the CLI is bundled, in a part
// for each command. The parts stay two folders deep, where packagePath() expects its caller.
await build({
  entryPoints: [path('src/cli/main.ts')],
  outdir: path('dist/cli'),
  splitting: true,
  chunkNames: 'part-[name]-[hash]',
  bundle: true,
  platform: 'node',
  format: 'esm',
  external: ['node-plop', '@pydantic/genai-prices', 'ai', '@ai-sdk/openai-compatible'],
  // Its own entry patches require() and loads a source-map library.
  alias: { handlebars: 'handlebars/dist/cjs/handlebars.js' },
  // Some of the libraries are CommonJS.
  banner: {
    js: "import { createRequire as requireFrom } from 'node:module';\nconst require = requireFrom(import.meta.url);",
  },
});

await build({
  entryPoints: ['main.tsx', 'main.css', 'index.html'].map((name) => path(`src/web/page/${name}`)),
  outdir: path('dist/page'),
  bundle: true,
  minify: true,
  format: 'esm',
  loader: { '.html': 'copy' },
});

for (const bin of Object.values(JSON.parse(readFileSync(path('package.json'), 'utf8')).bin))
  chmodSync(path(bin), 0o755);
