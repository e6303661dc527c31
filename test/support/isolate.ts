import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterAll } from 'vitest';

// No test may read the developer's settings or leave anything in their state folder.
const scratch = realpathSync(mkdtempSync(join(tmpdir(), 'ralphss-test-')));
process.env.TEST_SCRATCH = scratch;
process.env.XDG_STATE_HOME = join(scratch, 'state');
process.env.XDG_CONFIG_HOME = join(scratch, 'config');
for (const name of Object.keys(process.env)) if (/^(RALPHSS_|JUGGLE_|MAX_LOOPS)/.test(name)) delete process.env[name];
process.env.RALPHSS_REVIEW = 'off';
afterAll(() => rmSync(scratch, { recursive: true, force: true, maxRetries: 3 }));

fc.configureGlobal({ seed: 20261225, numRuns: 200 });
