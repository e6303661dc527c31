// Compiles src/ into a fresh dist/. It is not named "build": npm gives git packages with such a script a nested install.
import { execFileSync } from 'node:child_process';
import { chmodSync, readFileSync, rmSync } from 'node:fs';
import { relative, resolve, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

const path = (name) => fileURLToPath(new URL(`../${name}`, import.meta.url));

rmSync(path('dist'), { recursive: true, force: true });
try {
  execFileSync(process.execPath, [path('node_modules/typescript/bin/tsc')], { cwd: path(''), stdio: 'inherit' });
} catch {
  process.exit(1);
}

const forNode = { outdir: path('dist/cli'), bundle: true, platform: 'node' };

// Finding and loading hundreds of small modules would be most of a command's time. So all that `--help` needs is one
// file, and each command is a few more. They stay two folders deep, where packagePath() expects its caller.
const commands = new Map();
const commandsStayApart = (bundler) =>
  bundler.onResolve({ filter: /./ }, ({ kind, path: name, resolveDir }) => {
    if (kind !== 'dynamic-import') return null;
    const source = resolve(resolveDir, name.replace(/js$/, 'ts'));
    const flatName = relative(path('src'), source).replace(/\.ts$/, '').replaceAll(sep, '-');
    commands.set(flatName, source);
    return { path: `./${flatName}.js`, external: true };
  });
await build({
  ...forNode,
  entryPoints: ['ralphss', 'scaffold'].map((name) => path(`src/cli/bin/${name}.ts`)),
  // Starting Node's loader of ES modules would be a quarter of the time that `--help` adds.
  format: 'cjs',
  outExtension: { '.js': '.cjs' },
  // It is only ever given to createRequire, which takes a path too.
  define: { 'import.meta.url': '__filename' },
  minify: true,
  plugins: [{ name: 'commands stay apart', setup: commandsStayApart }],
});
await build({
  ...forNode,
  entryPoints: Object.fromEntries(commands),
  format: 'esm',
  // Some of the libraries are CommonJS.
  banner: {
    js: "import { createRequire as requireFrom } from 'node:module';\nconst require = requireFrom(import.meta.url);",
  },
  splitting: true,
  chunkNames: 'part-[name]-[hash]',
  external: ['node-plop', 'ai', '@ai-sdk/openai-compatible'],
  // Its own entry patches require() and loads a source-map library.
  alias: { handlebars: 'handlebars/dist/cjs/handlebars.js' },
});

// Every Node process of a command under test loads this with --require, so it is one small CommonJS file.
await build({
  ...forNode,
  entryPoints: { 'node-hook': path('src/ecosystems/node/hook/install.ts') },
  format: 'cjs',
  outExtension: { '.js': '.cjs' },
  // The project under test may run on an older Node than ralphss does.
  target: 'node16',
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
