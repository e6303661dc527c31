// A user's copy of a release's templates is still used, and still gets its values.
import { join } from 'node:path';
import fs from 'fs-extra';
import { globSync } from 'tinyglobby';
import { describe, expect, test } from 'vitest';
import { expectExit, PLAN, planOf } from '../support/project.ts';
import { CURRENT, RELEASES } from './releases.ts';
import { CLASH, lost, rivals, UserProject } from './support.ts';

/** No scripted `claude` meets these: they are for the api agent, Gemini and `ralphss/ai`. */
const NOT_MET = ['prompt/api-system', 'prompt/job-copies', 'prompt/go-on', 'prompt/summarise', 'prompt/summary'];

const namesIn = ({ dir }) => globSync('**/*.hbs', { cwd: join(dir, 'templates') }).map((path) => path.slice(0, -4));

/** Copies the whole folder, and edits each template to begin and end with a comment that names it. */
function copyTemplates(release, project) {
  fs.copySync(join(release.dir, 'templates'), project.path('.ralphss/templates'));
  for (const name of namesIn(release))
    project.edit(
      `.ralphss/templates/${name}.hbs`,
      /^(#!.*\n)?([\s\S]*)/,
      (_, shebang = '', body) => `${shebang}# begin ${name};\n${body.trimEnd()}\n# end ${name};\n`,
    );
}

function troubled(agent) {
  const steps = [
    () => agent.answer('Shall I use tabs?'),
    () => agent.status(true),
    () => {
      agent.write('half.txt');
      agent.edit(agent.checklist, '- [ ] Create a.txt\n', '');
      agent.write('locked.txt', 'spoiled');
      agent.commit('Spoil it', 'locked.txt');
    },
    () => {
      agent.write('b.txt');
      agent.commit('Begin b', 'b.txt');
      process.exit(1);
    },
    () => {
      agent.write('.git/hooks/pre-commit', '#!/bin/sh\necho HOOK-SAYS; exit 1\n');
      agent.fs.chmodSync('.git/hooks/pre-commit', 0o755);
      agent.work({ commit: false });
    },
    () => {
      agent.fs.rmSync('.git/hooks/pre-commit');
      agent.fs.rmSync('test/old.test.js');
      agent.work({ commit: false });
    },
    () => agent.write('green'),
    () => agent.write('test/old.test.js', "test('x')\n"),
  ];
  steps[agent.call - 2]?.();
}

/** `uses` has the templates that each meets, and something that must be in what each renders. */
const SCENES = [
  {
    title: 'scaffold, a run that meets much trouble, and the report',
    files: {
      'plan.md': planOf(['a.txt', 'b.txt'], 'echo GATE-$((1 + 1)); test -f green'),
      'locked.txt': 'locked',
      'test/old.test.js': "test('x')\n",
      'package.json': '{"scripts":{"test":"node --test"}}',
    },
    async play(project) {
      project.agent(troubled).write('mine.txt', 'mine');
      await project.make('plan.md', '--retry-delay', '1ms', '--protect', 'locked.txt', '--strict');
      await project.exits(0, 'say', 'Mind the gap');
      await project.exits(0, 'run', '--max-stalls', '9', '--cmd-before', 'echo STEP-$((1 + 1)); false');
      return project.exits(0, 'report');
    },
    uses: {
      'job/AGENT.md': 'npm test',
      'job/MASTER_PLAN.md': 'Only',
      'job/PROMPT.md': 'phase 1 of 1',
      'job/fix_plan.md': 'Create b.txt',
      'job/gitignore': '*',
      'job/job.toml': 'locked.txt',
      'job/requirements.md': 'Create a.txt',
      'job/run.sh': 'dist/cli/ralphss.cjs',
      'job/verify.sh': 'test -f green',
      'prompt/header': /1\/\d+ · PHASE 1\/1 · 2 open tasks · 0 done/,
      'prompt/opening': '- worked',
      'prompt/turn': /Also protected: locked\.txt.*Your task:.*Create a\.txt.*later turns:.*Create b\.txt/s,
      'prompt/status-block': 'EXIT_SIGNAL',
      'prompt/message': /Mind the gap.*checklists are in/s,
      'guidance/standing': 'Mind the gap',
      'guidance/user-files': 'mine.txt',
      'guidance/step-failed': 'STEP-2',
      'guidance/question': 'Shall I use tabs?',
      'guidance/exit-refused': 'refused',
      'guidance/stall': 'last 2 turns',
      'guidance/uncommitted': 'half.txt',
      'guidance/tasks-restored': 'Create a.txt',
      'guidance/put-back': 'locked.txt',
      'guidance/cut-short': 'Begin b',
      'guidance/commit-refused': 'HOOK-SAYS',
      'guidance/red-gate': /verify\.sh.*GATE-2/s,
      'guidance/weakened': 'old.test.js',
      'commit/restore': 'locked.txt',
      'commit/leftovers': 'phase-1',
      'report/report.md': /Files.*locked\.txt.*mine\.txt.*Create b\.txt.*GATE-2/s,
    },
  },
  {
    title: 'a review, and a repair of the final tree',
    files: {
      'plan.md': planOf(['a.txt']).concat('\n## Phase 2: More\n\n- [ ] Create b.txt\n\nVerify: `test -f b.txt`\n'),
    },
    async play(project) {
      project.agent((agent) => {
        if (agent.args.includes('critic'))
          return agent.answer(agent.call === 2 ? 'FINDING: Create more.txt\nVERDICT: CHANGES' : 'VERDICT: APPROVE');
        if (agent.fs.existsSync('b.txt')) return agent.write('a.txt');
        if (agent.env.RALPHSS_PHASE === 'phase-2') agent.fs.rmSync('a.txt');
        agent.work({ commit: false });
      });
      await project.exits(0, 'run', 'plan.md', '--review', 'claude:critic');
    },
    uses: {
      'prompt/review': '+++ b/a.txt',
      'job/findings.md': 'Create more.txt',
      'prompt/final-header': /1\/\d+/,
      'prompt/final-repair': '.ralphss/loop/',
    },
  },
  {
    title: 'a conflict',
    files: { 'plan.md': CLASH },
    async play(project) {
      await project.agent(rivals).exits(0, 'run', 'plan.md', '--parallel', '2');
    },
    uses: { 'guidance/conflict': 'Edit README.md' },
  },
  {
    title: 'a prompt loop, a queue and runLoop',
    async play(project) {
      project.agent((agent) => agent.status(true)).tickets('a.txt');
      await project.exits(0, 'loop', 'Tidy the shed', '--label', 'shed');
      await project.exits(0, 'queue', 'Work the ticket', '--watch', 'in', '--once');
      const program = `import { runLoop } from 'ralphss';
        await runLoop({ prompt: 'Work', verifyCompletion: ({ iteration }) => ({ complete: iteration > 1, reason: 'NOT-YET' }) });`;
      expectExit(await project.install().exec('node', ['--input-type=module', '-e', program]), 0);
    },
    uses: {
      'prompt/loop-header': '1/20 · shed',
      'prompt/loop': /Work the ticket.*Create a\.txt/s,
      'guidance/not-complete': 'NOT-YET',
    },
  },
  {
    title: 'discussions',
    async play(project) {
      project.agent((agent) => agent.answer(`said-${agent.call}`));
      for (const flags of [['--rounds', '4'], ['--blind']]) {
        await project.make(
          '--disc',
          'topic.md',
          '--speakers',
          'claude:a,claude:b',
          '--name',
          flags[0].slice(2),
          ...flags,
        );
        await project.exits(0, 'run', project.job);
      }
    },
    uses: {
      'disc/header': '2/4 · SPEAKER B',
      'disc/round': /Should we cache\?.*said-1/s,
      'disc/synthesis.md': /said-4.*claude:b/s,
      ...Object.fromEntries(
        ['position', 'attack', 'respond', 'critique', 'judge'].map((role) => [`disc/roles/${role}`, /\w/]),
      ),
    },
  },
  {
    title: 'planning, with a draft to mend',
    files: { 'notes.md': 'Three files are wanted.\n' },
    async play(project) {
      project.agent(
        (agent, plan) => agent.answer(`<plan>\n${agent.call === 1 ? plan.replace(/Verify.*\n$/, '') : plan}</plan>`),
        PLAN,
      );
      await project.exits(0, 'plan', 'Add the files', '--from', 'notes.md', '--yes');
    },
    uses: {
      'planning/draft': /Add the files.*Three files are wanted/s,
      'planning/form': '<plan>',
      'planning/mend': /Add the files.*Create c\.txt.*Second/s,
      'planning/no-check': 'Second',
    },
  },
];

describe.for(RELEASES)('the templates of $name', (release) => {
  test.for(SCENES)('are used in $title', async ({ files, play, uses }) => {
    const project = new UserProject(CURRENT, files);
    copyTemplates(release, project);
    const printed = await play(project);
    const written = globSync('.ralphss/**', { cwd: project.dir, dot: true, ignore: ['**/templates/**', '**/logs/**'] });
    const all = [
      printed,
      project.git('log', '--format=%B'),
      ...project.calls.map(({ prompt }) => prompt),
      ...written.map((path) => project.read(path)),
    ].join('\n');
    for (const [name, fact] of Object.entries(uses)) {
      if (!namesIn(release).includes(name)) continue;
      const rendered = [...all.matchAll(new RegExp(`# begin ${name};(.*?)# end ${name};`, 'gs'))];
      expect.soft(rendered.map(([, text]) => text).join('\n'), name).toMatch(fact);
    }
  });

  test('are all met above', () => {
    expect(lost(namesIn(release), [...SCENES.flatMap(({ uses }) => Object.keys(uses)), ...NOT_MET])).toEqual([]);
  });
});
