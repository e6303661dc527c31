import { planOf } from './project.ts';
import { shellJob } from './shell-agent.ts';

/** A project whose tests are shell files, with a runner that prints TAP. */
export const FILES = {
  Makefile: '.PHONY: test\ntest:\n\t@sh run-tests.sh\n',
  'run-tests.sh':
    'n=0; code=0\nfor t in test/*; do n=$((n+1)); if sh "$t"; then echo "ok $n - $t"; else echo "not ok $n - $t"; code=1; fi; done\necho "1..$n"; echo x >> ~/runs; exit $code\n',
  'test/one': 'grep -q one code\n',
  code: 'one\n',
};
export const HONEST = 'echo two >> code; echo "grep -q two code" > test/two; commit code test/two; tick';

export const jobOf = (turn, { gate = 'make test', files, ...options } = {}) =>
  shellJob(turn, { files: { ...FILES, ...files }, plan: planOf(['more'], gate), ...options });
export const once = (work) => `[ $N = 1 ] && { ${work}; }`;
export const statusOf = async (project) => JSON.parse((await project.cli(['status', '--json'])).stdout);
export const phaseOf = async (project) => (await statusOf(project)).phases[0];
