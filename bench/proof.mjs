import { join } from 'node:path';
import fs from 'fs-extra';
import which from 'which';
import { testCommands } from '../dist/ecosystems/registry.js';
import { median, project, row } from './support.mjs';

const PHASES = 5;
const OLD_MODULES = 40;

/** Each project has modules with a test each. `module(n)` gives the files of one, and `gate(n)` runs only its test. */
const PROJECTS = {
  node: {
    files: { 'package.json': '{"scripts":{"test":"node --test test/"}}' },
    module: (n) => ({
      [`m${n}.js`]: `module.exports = ${n};`,
      [`test/m${n}.test.js`]: `require('node:test')('m${n}', () => require('assert').equal(require('../m${n}.js'), ${n}));`,
    }),
    gate: (n) => `node --test test/m${n}.test.js`,
  },
  go: {
    files: { 'go.mod': 'module m\ngo 1.21\n' },
    module: (n) => ({
      [`m${n}/m.go`]: `package m\nconst N = ${n}\n`,
      [`m${n}/m_test.go`]: `package m\nimport "testing"\nfunc TestN(t *testing.T) { if N != ${n} { t.Fail() } }\n`,
    }),
    gate: (n) => `go test ./m${n}`,
  },
  cmake: {
    files: {
      '.gitignore': 'build\n',
      'CMakeLists.txt': `cmake_minimum_required(VERSION 3.16)\nproject(m C)\nenable_testing()
file(GLOB tests test/*.c)\nforeach(file \${tests})\n  get_filename_component(name \${file} NAME_WE)
  add_executable(\${name} \${file})\n  add_test(NAME \${name} COMMAND \${name})\nendforeach()\n`,
    },
    module: (n) => ({
      [`m${n}.h`]: `#define N ${n}\n`,
      [`test/m${n}.c`]: `#include "../m${n}.h"\nint main(void) { return N != ${n}; }\n`,
    }),
    gate: (n) => `cmake -S . -B build && cmake --build build --target m${n} && ctest --test-dir build -R '^m${n}$'`,
  },
};

const writeAll = (dir, files) => {
  for (const [path, text] of Object.entries(files)) fs.outputFileSync(join(dir, path), text);
};

/** The proofs of the phases between the first and the last, and plain runs of the suite and the gate after the same work. */
async function times({ files, module, gate }) {
  const { dir, run, cli, script, jobDir } = project();
  const added = Array.from({ length: PHASES }, (_, at) => OLD_MODULES + at);
  writeAll(dir, Object.assign({}, files, ...Array.from({ length: OLD_MODULES }, (_, n) => module(n))));
  run('sh', ['-c', 'git add . && git commit -qm Modules']);
  for (const [at, n] of added.entries()) writeAll(`${dir}.work/phase-${at + 1}`, module(n));
  const agent = script(
    'agent',
    `cat > /dev/null; cp -R "${dir}.work/$RALPHSS_PHASE/." .; echo "- [x] Work" > "$RALPHSS_CHECKLIST"`,
  );
  const phases = added.map((n, at) => `## Phase ${at + 1}: Part\n\n- [ ] Work\n\nVerify: \`${gate(n)}\`\n`);
  cli(['scaffold', '-'], { input: `# Plan\n\n${phases.join('\n')}` });
  cli(['run', '--agent-cmd', agent, '--strict']);
  const events = fs
    .readFileSync(`${jobDir()}/logs/events.jsonl`, 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  const timesOf = (type) => events.filter((event) => event.type === type).map(({ time }) => Date.parse(time));
  const proofs = timesOf('phase-end').map((time, at) => time - timesOf('turn-end')[at]);

  // A suite that replays cached results has not been run.
  const suite = `export GOFLAGS=-count=1; ${(await testCommands(dir))[0]}`;
  run('bash', ['-c', suite]);
  const plain = [1, 2, 3].map((more) => {
    const n = OLD_MODULES + PHASES + more;
    writeAll(dir, module(n));
    const began = performance.now();
    run('bash', ['-ec', `${gate(n)}; ${suite}`]);
    return performance.now() - began;
  });
  return [median(proofs.slice(1, -1)), Math.round(median(plain))];
}

export default async function proof() {
  for (const [tool, recipe] of Object.entries(PROJECTS)) {
    const [proven, plain] = which.sync(tool, { nothrow: true }) ? await times(recipe) : [];
    const figures = proven ? `${proven} ms, ${plain} ms: ${(proven / plain).toFixed(2)} times` : 'not installed';
    row(`${tool}: a later proof, and the suite plus the gate`, figures);
  }
}
