// Writes a job as a GitHub Actions workflow. Text from a plan goes only into variables, so it cannot inject a command.

import { stringify } from 'yaml';
import type { Job } from '../job/job.js';
import { UserError } from '../system/errors.js';
import { shellCommand } from '../system/process/shell.js';

export interface WorkflowParts {
  job: Pick<Job, 'name' | 'phases'>;
  branch: string;
  runsOn: string[];
  /** The path of the packed ralphss, from the top of the repository. */
  archive: string;
  /** The npm packages to install for each agent, by the agent's program. */
  packages: Record<string, string>;
  /** ralphss or an agent confines commands with bubblewrap. */
  needsSandbox: boolean;
  secrets: string[];
  setup: string[];
  /** The settings that the user gave to `export`, as words. */
  flags: string[];
}

type Step = Record<string, unknown>;

const expression = (text: string): string => `\${{ ${text} }}`;
/** GitHub ends a job after six hours, and the steps that follow the work need a few minutes. */
const MINUTES = { job: 355, work: 335 };
const BOT = { name: 'github-actions[bot]', email: '41898282+github-actions[bot]@users.noreply.github.com' };

/** Refuses text with a workflow expression in it, which GitHub would evaluate wherever it stands. */
function withoutExpression(text: string): string {
  if (text.includes('${{'))
    throw new UserError(
      `"${text}" cannot go into a workflow, since it has \${{ in it.`,
      'Remove those characters, which GitHub would evaluate as an expression.',
    );
  return text;
}

function opening({ archive }: WorkflowParts, more: string[] = []): Step[] {
  const install = [
    'mkdir -p "$RUNNER_TEMP/ralphss/bin"',
    `tar -xzf ${archive} -C "$RUNNER_TEMP/ralphss"`,
    'ln -sf ../dist/cli/ralphss.cjs "$RUNNER_TEMP/ralphss/bin/ralphss"',
    'echo "$RUNNER_TEMP/ralphss/bin" >> "$GITHUB_PATH"',
  ];
  return [
    {
      uses: 'actions/checkout@v5',
      with: { 'fetch-depth': 0, 'persist-credentials': false, submodules: 'recursive', lfs: true },
    },
    { name: 'Install', run: `${[...install, ...more].join('\n')}\n` },
  ];
}

/** `exec` replaces the shell with ralphss, so that no process keeps the token in its environment. */
const withToken = (command: string, env: Record<string, string> = {}): Step => ({
  env: { ...env, TOKEN: expression('github.token') },
  run: `exec env -u TOKEN ralphss ${command} --token-stdin <<< "$TOKEN"`,
});

const SUMMARY: Step = {
  name: 'Report',
  if: expression('always()'),
  run: 'ralphss report "$JOB" >> "$GITHUB_STEP_SUMMARY"',
};

/** Ubuntu 24.04 disables the user namespaces that bubblewrap needs. A self-hosted runner is left as it is. */
const ALLOW_SANDBOX: Step = {
  name: 'Allow the sandbox',
  if: expression("runner.environment == 'github-hosted' && runner.os == 'Linux'"),
  run: [
    'command -v bwrap || { sudo apt-get update && sudo apt-get install -y bubblewrap; }',
    'sudo sysctl --ignore -w kernel.unprivileged_userns_clone=1 kernel.apparmor_restrict_unprivileged_userns=0',
    '',
  ].join('\n'),
};

const written = (workflow: object): string =>
  `# Written by \`ralphss export\`. To change it, export again.\n${stringify(workflow, { aliasDuplicateObjects: false, lineWidth: 0 })}`;

export function nightWorkflow(parts: WorkflowParts): string {
  const { job, runsOn, packages, secrets, flags } = parts;
  const ids = new Map(job.phases.map(({ name }, at) => [name, /^phase-\d+$/.test(name) ? name : `part-${at + 1}`]));
  const installs = Object.entries(packages).map(([program, names]) =>
    program === 'api'
      ? `npm install --prefix "$RUNNER_TEMP" ${names}`
      : `command -v ${program} || npm install --global ${names}`,
  );
  const keys = Object.fromEntries(secrets.map((name) => [name, expression(`secrets.${name}`)]));
  const machine = (what: string, needs: (string | undefined)[], more: object): object => ({
    ...(needs.length > 0 && { needs }),
    ...more,
    'runs-on': runsOn.length === 1 ? runsOn[0] : runsOn,
    'timeout-minutes': MINUTES.job,
    steps: [
      ...opening(parts, installs),
      ...(parts.needsSandbox ? [ALLOW_SANDBOX] : []),
      {
        name: 'Work',
        'timeout-minutes': MINUTES.work,
        ...withToken(`ci "$JOB" ${what} ${withoutExpression(shellCommand(flags))}`.trim(), keys),
      },
      { name: 'Save', if: expression('failure() || cancelled()'), ...withToken('ci "$JOB" --save') },
      SUMMARY,
    ],
  });
  const phases = job.phases.map(({ name, dependsOn }) => [
    ids.get(name),
    machine(
      '--phase "$PHASE"',
      dependsOn.map((other) => ids.get(other)),
      { permissions: { contents: 'write' }, env: { PHASE: withoutExpression(name) } },
    ),
  ]);
  const finish = machine('--finish', [...ids.values()], {
    if: expression('!cancelled()'),
    permissions: { contents: 'write', 'pull-requests': 'write' },
  });
  return written({
    name: `ralphss ${withoutExpression(job.name)}`,
    on: 'workflow_dispatch',
    permissions: {},
    concurrency: expression('github.workflow'),
    defaults: { run: { shell: 'bash' } },
    env: {
      JOB: job.name,
      GIT_AUTHOR_NAME: BOT.name,
      GIT_AUTHOR_EMAIL: BOT.email,
      GIT_COMMITTER_NAME: BOT.name,
      GIT_COMMITTER_EMAIL: BOT.email,
    },
    jobs: { ...Object.fromEntries(phases), finish },
  });
}

export function verifyWorkflow(parts: WorkflowParts): string {
  const { job, branch, runsOn, setup, flags } = parts;
  const prepare = { name: 'Set up', env: { SETUP: withoutExpression(setup.join('\n')) }, run: 'bash -ec "$SETUP"' };
  return written({
    name: `ralphss verify ${withoutExpression(job.name)}`,
    on: 'pull_request',
    permissions: { contents: 'read' },
    defaults: { run: { shell: 'bash' } },
    env: { JOB: job.name, BRANCH: withoutExpression(branch) },
    jobs: {
      verify: {
        // The condition is on the job, because GitHub shows a job with skipped steps as passed. It rules out forks too.
        if: expression(
          `github.event.pull_request.head.repo.full_name == github.repository && github.head_ref == '${branch.replaceAll("'", "''")}'`,
        ),
        'runs-on': runsOn.length === 1 ? runsOn[0] : runsOn,
        steps: [
          ...opening(parts),
          { name: 'Pull', ...withToken('pull "$JOB"') },
          // Detached, since a --worktree job needs its branch free.
          { name: 'Switch', run: 'git switch --detach "refs/heads/$BRANCH"' },
          ...(setup.length > 0 ? [prepare] : []),
          { name: 'Verify', run: `ralphss verify "$JOB" ${withoutExpression(shellCommand(flags))}`.trim() },
          SUMMARY,
        ],
      },
    },
  });
}
