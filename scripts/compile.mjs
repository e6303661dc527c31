// Compiles src/ into a fresh dist/. It is not named "build": npm gives git packages with such a script a nested install.
import { execFileSync } from 'node:child_process';
import { chmodSync, readFileSync, rmSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

const path = (name) => fileURLToPath(new URL(`../${name}`, import.meta.url));

rmSync(path('dist'), { recursive: true, force: true });
try {
  execFileSync(process.execPath, [path('node_modules/typescript/bin/tsc')], { cwd: path(''), stdio: 'inherit' });
} catch {
  process.exit(1);
}
for (const bin of Object.values(JSON.parse(readFileSync(path('package.json'), 'utf8')).bin))
  chmodSync(path(bin), 0o755);
