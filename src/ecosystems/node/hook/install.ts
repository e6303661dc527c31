// This runs inside every Node process of a command under test, so it imports nothing but Node's own modules.
import { realpathSync } from 'node:fs';
import { isMainThread } from 'node:worker_threads';
import { watchJest } from './jest.js';
import { watchMocha } from './mocha.js';
import { watchNodeTest } from './node-test.js';
import { playwrightReporter } from './playwright.js';
import { type HookSettings, Recorder } from './record.js';
import { watchVitest } from './vitest.js';

/** The loader exports the result, which is how Playwright gets its reporter. */
export function install(settings: HookSettings): unknown {
  if (!isMainThread) return undefined;
  const program = programPath();
  const recorderFor = (runner: string): Recorder => new Recorder(settings, runner);
  if (/\/(playwright|@playwright\/test)\/cli\.js$/.test(program)) return playwrightReporter(recorderFor('Playwright'));
  if (program.endsWith('/vitest/vitest.mjs')) void watchVitest(recorderFor('Vitest'), program);
  else if (/\/mocha\/(bin\/_?mocha|lib\/cli\/cli)(\.c?js)?$/.test(program)) watchMocha(recorderFor('Mocha'));
  else if (program.endsWith('/turbo/bin/turbo')) keepTurboGoing();
  else if (/\/node_modules\/(ava|tape?|jasmine|uvu)\//.test(program)) recorderFor(program).hideFromChildren();
  else {
    // Any script can start these two, as react-scripts starts Jest.
    watchJest(recorderFor('Jest'));
    watchNodeTest(settings, program);
  }
  return undefined;
}

function programPath(): string {
  const path = process.argv[1] ?? '';
  try {
    return path && realpathSync(path);
  } catch {
    return path;
  }
}

/** By default, one package's failure cancels the tests of the others. No environment variable changes that. */
function keepTurboGoing(): void {
  const { argv } = process;
  const end = argv.includes('--') ? argv.indexOf('--') : argv.length;
  const own = argv.slice(2, end);
  if (/^(run$|test)/.test(own[0] ?? '') && !own.some((word) => word.startsWith('--continue')))
    argv.splice(end, 0, '--continue');
}
