import { execFileSync } from 'node:child_process';

/** End-to-end tests run the compiled CLI, so it must not be stale. */
export default function compile() {
  execFileSync(process.execPath, ['scripts/compile.mjs'], { stdio: 'inherit' });
}
