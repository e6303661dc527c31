import { describe, expect, test } from 'vitest';
import { parsePlan } from '../../dist/plan/parse.js';

const listed = (code, options) =>
  parsePlan(`## Phase 1: A\n- [ ] a\n### Verification\n\`\`\`bash\n${code}\n\`\`\`\n`, options);
const gatesOf = ({ phases }) => phases[0].checks.map(({ command }) => command);
const isLeftOut = (plan, reason) =>
  expect(plan.phases[0]).toMatchObject({ checks: [], leftOut: [{ reason: expect.stringContaining(reason) }] });

test.for([
  ['npm ci', 'installs'],
  ['python3 -m pip install x', 'installs'],
  ['npm run dev', 'server'],
  ['npm test -- --watch', 'never ends'],
  ['node app.js &', 'server'],
  ['npx playwright show-report', 'server'],
  ['npm publish', 'publishes'],
  ['make build-and-deploy', 'publishes'],
  ['make test deploy', 'publishes'],
  ['test -n "$(git push)"', 'publishes'],
  ["bash -c 'npm test && vercel --prod'", 'publishes'],
  ['git reset --hard', 'changes the repository'],
  ['npm run e2e:down', 'changes data'],
  ['pytest <file>', 'placeholder'],
  ['npm test  # should fail', 'does not plainly say'],
  ['npm test || true', 'exit code'],
  ['npm test | grep passed | wc -l', 'not known'],
  ['curl localhost:3000', 'running service'],
  ['npm run lint:fix', 'changes files'],
  ['yarn jest -u', 'changes files'],
  ['cd /home/me/app && npm test', "author's machine"],
  ['grep -r TODO src', 'not known'],
  ['npm test "unclosed', 'not valid bash'],
])('%s is left out', ([command, reason]) => isLeftOut(listed(command), reason));

test.for([
  ['npm install && npm test', ['npm test']],
  ['cd web\npnpm --filter ui test  # 0 failures', ['cd web && pnpm --filter ui test']],
  ['$ cargo build --release\nFinished', ['cargo build --release']],
  ['CI=1 uv run pytest \\\n  -k "add and update"', ['CI=1 uv run pytest -k "add and update"']],
  ['cd packages/api\ncd ../web\nnpm test', ['cd packages/web && npm test']],
  ['cd a && npm test\ncd b && npm test\nmake check', ['cd a && npm test', 'cd b && npm test', 'make check']],
  ['source .venv/bin/activate\npytest\nnpm start &\nnpm run e2e', ['source .venv/bin/activate && pytest']],
  [
    'pytest deploy\ngo test ./server\nbash check.sh reset',
    ['pytest deploy', 'go test ./server', 'bash check.sh reset'],
  ],
  ['grep -q "git push; <T>" a.md', ['grep -q "git push; <T>" a.md']],
  ['npm test 2>&1 | tail -5\ntest -f a && echo OK || echo FAIL', ['npm test', 'test -f a']],
  ['[ -f dist/index.js ]', ['[ -f dist/index.js ]']],
  ['cd /Users/me/shop/web && npm test', ['cd web && npm test']],
])('%j is a gate', ([code, commands]) => expect(gatesOf(listed(code, { projectDir: '/work/shop' }))).toEqual(commands));

test.for([
  ['Do not run `pnpm test:e2e`', []],
  ['`test -f src/old.ts` is false', []],
  ['`npm run lint` currently shows 12 errors', []],
  ['`npm run e2e` (requires the dev server running)', []],
  ['Run `tool validate` when that CLI is available', []],
  ['The old tests pass. Run `make test`. It fails for now.', []],
  ['npm run typecheck passes', ['npm run typecheck']],
  ['Tests pass: go test ./...', ['go test ./...']],
  ['pytest suite passes', []],
  ['`pytest -q` covers the failure path, with 0 errors', ['pytest -q']],
])('in a task file, the criterion "%s" gives %j', ([text, commands]) => {
  expect(gatesOf(parsePlan(JSON.stringify({ stories: [{ title: 'A', acceptanceCriteria: [text] }] })))).toEqual(
    commands,
  );
});

test('a Verify line stands as written, with a warning', () => {
  const plan = parsePlan('## Phase 1: A\n- [ ] a\n**Verify:** `npm start | tail`\n---\n');
  expect(plan.phases[0]).toMatchObject({
    tasks: [{ text: 'a', details: '' }],
    checks: [{ command: 'npm start | tail', line: 3 }],
  });
  expect(plan.warnings).toEqual([expect.stringContaining('server')]);
});

describe('a script is judged by what it runs', () => {
  const packages = {
    '.': {
      'build:staging': 'vite build && vercel deploy',
      'test:snap': 'cross-env CI=1 jest -u',
      'test:report': 'playwright show-report',
      'test:all': 'run-s lint test:s*',
      check: 'tsc',
      postcheck: 'npm publish',
      'test:loop': 'npm run test:loop',
      'test:release': 'vitest run release',
      build: 'rm -rf dist && tsc',
      test: 'jest',
    },
    web: { test: 'vitest watch' },
    '@shop/ui': { lint: 'eslint --fix .' },
  };
  const options = { scriptsOf: (place) => packages[place] };

  test.for([
    ['npm run build:staging', 'the script "build:staging" runs `vercel deploy`'],
    ['yarn test:snap', 'changes files'],
    ['pnpm test:report', 'server'],
    ['npm run test:all', 'jest -u'],
    ['npm run check', 'postcheck'],
    ['npm test -- -u', 'changes files'],
    ['cd web && npm test', 'never ends'],
    ['npm --prefix web test', 'never ends'],
    ['pnpm --filter @shop/ui lint', 'changes files'],
  ])('%s is no gate', ([command, reason]) => {
    const plan = listed(command, options);
    isLeftOut(plan, reason);
    expect(plan.warnings).toEqual([expect.stringContaining('is not used as a check')]);
  });

  test.for(['npm run test:release', 'npm run build', 'npm run test:loop', 'npm run test:new'])(
    '%s is a gate',
    (command) => {
      expect(gatesOf(listed(command, options))).toEqual([command]);
    },
  );

  test.for(['cmake --preset release && ctest', 'terraform init && terraform validate', 'helm template ./chart'])(
    'a Verify line stays a gate if its script runs %s',
    (check) => {
      const { phases } = parsePlan('- [ ] a\n\nVerify: `npm run check`\n', { scriptsOf: () => ({ check }) });
      expect(phases[0].checks.map(({ command }) => command)).toEqual(['npm run check']);
    },
  );

  test('even a Verify line does not deploy through a script', () => {
    isLeftOut(parsePlan('- [ ] a\n\nVerify: `npm run build:staging`\n', options), 'deploys');
  });
});

test.for([
  ['pytest -k “a and b” —strict', 'pytest -k "a and b" --strict'],
  ['grep -q ‘a b’ file', "grep -q 'a b' file"],
  ["grep -q '“a” —bc' file", "grep -q '“a” —bc' file"],
])('the check %s runs as %s', ([typed, command]) => {
  expect(parsePlan(`- [ ] a\n\nVerify: \`${typed}\`\n`).phases[0].checks).toMatchObject([{ command }]);
});
