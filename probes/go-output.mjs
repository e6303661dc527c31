// Turns the events of `go test -json` back into what `go test` prints. It gets the arguments that the user gave to Go.
import { createInterface } from 'node:readline';

const SWITCH = /=|^--?(v|a|x|race|msan|asan|cover|short|failfast|fullpath|trimpath|work|benchmem|artifacts)$/;
const all = process.argv.slice(2);
const args = all.includes('-args') ? all.slice(0, all.indexOf('-args')) : all;
const isVerbose = /(^| )--?(test\.)?v(=true)?( |$)/.test(`${process.env.GOFLAGS} ${args.join(' ')}`);
const isFlagValue = (/** @type {number} */ index) => args[index - 1]?.startsWith('-') && !SWITCH.test(args[index - 1]);
// When packages are named, Go prints a single line for each package that passes. Otherwise it prints all the output.
const namesPackages = args.some((arg, index) => !arg.startsWith('-') && !isFlagValue(index));

/** @typedef {{ text: string, lastLine: string, isDone: boolean, held: Map<string, string> }} Package */
/** @type {Map<string, Package>} Packages run side by side, and are printed in the order in which they started. */
const packages = new Map();
let hasFailed = false;

/** Go holds back the result of a subtest, and without -v a test's log, to print it below the result of the test. */
function addOutput(/** @type {Package} */ current, /** @type {string} */ test, /** @type {string} */ line) {
  const { held } = current;
  const result = /^\s*--- (PASS|FAIL|SKIP): /.exec(line)?.[1];
  if (test && result) {
    const block = isVerbose || result === 'FAIL' ? line.trimStart() + (held.get(test) ?? '') : '';
    const parent = [...held.keys()].findLast((name) => test.startsWith(`${name}/`));
    held.delete(test);
    if (parent) held.set(parent, held.get(parent) + block.replace(/^(?=.)/gm, '    '));
    else current.text += block;
  } else if (isVerbose || !test) current.text += line;
  else if (held.has(test) && line.startsWith('    ')) held.set(test, held.get(test) + line);
  else if (!/^=== [A-Z]+ /.test(line)) current.text += line;
  current.lastLine = line;
}

for await (const line of createInterface({ input: process.stdin })) {
  if (!line.startsWith('{"')) {
    hasFailed ||= line.startsWith('FAIL');
    console.log(line);
    continue;
  }
  const { Action: action, Package: name, Test: test, Output: output } = JSON.parse(line);
  if (action === 'build-output') process.stderr.write(output);
  if (!name) continue;
  const current = packages.get(name) ?? { text: '', lastLine: '', isDone: false, held: new Map() };
  packages.set(name, current);
  if (action === 'run') current.held.set(test, '');
  else if (action === 'output') addOutput(current, test, output);
  else if (!test && ['pass', 'fail', 'skip'].includes(action)) {
    current.isDone = true;
    hasFailed ||= action === 'fail';
    if (action === 'pass' && namesPackages && !isVerbose) current.text = current.lastLine;
  }
  for (const [first, next] of packages) {
    if (next.isDone || isVerbose || !namesPackages) process.stdout.write(next.text);
    else break;
    next.text = '';
    if (!next.isDone) break;
    packages.delete(first);
  }
}
for (const { text } of packages.values()) process.stdout.write(text);
if (hasFailed && namesPackages) console.log('FAIL');
