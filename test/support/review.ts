import { join } from 'node:path';
import { FILES } from './proof.ts';
import { shellJob } from './shell-agent.ts';

export const TASK = 'Add two and three to the code';
export const checks = (word) => ({ [`test/${word}`]: `grep -q ${word} code\n` });
export const HALF = { code: 'one\ntwo\n', ...checks('two') };
export const FIX = { code: 'one\ntwo\nthree\n' };
export const WHOLE = { ...HALF, ...FIX, ...checks('three') };
export const met = (word, more) => ({
  task: 1,
  quote: word,
  verdict: 'met',
  tests: [`test/${word}`],
  code: ['code:2'],
  ...more,
});
export const OBJECTION = {
  task: 1,
  quote: 'three',
  verdict: 'not-met',
  why: 'There is no three',
  files: ['test/three'],
  command: 'sh test/three',
};
export const APPROVAL = { requirements: [met('two'), met('three')] };
export const REFUSAL = { requirements: [met('two'), OBJECTION], leaves: checks('three') };
export const phaseText = (number, ...tasks) =>
  `## Phase ${number}: Part\n\n${tasks.map((task) => `- [ ] ${task}\n`).join('')}\nVerify: \`make test\`\n\n`;

/**
 * Builder's turn N writes the files of `work[N - 1]`, or runs it as shell. Review N writes its `leaves`, runs its `does`
 * and answers with the rest. The last review repeats.
 */
export async function reviewedJob({ work, reviews, plan = phaseText(1, TASK), files, ...options }) {
  const project = await shellJob('', { files: { ...FILES, ...files }, plan, ...options });
  delete project.env.RALPHSS_REVIEW;
  const stage = (name, contents, script) => {
    for (const [path, text] of Object.entries(contents)) project.write(join(project.home, name, path), text);
    project.write(join(project.home, `${name}.sh`), `[ ! -d ~/${name} ] || cp -R ~/${name}/. .\n${script}\n`);
  };
  for (const [at, one] of work.entries())
    stage(`work-${at + 1}`, typeof one === 'string' ? {} : one, typeof one === 'string' ? one : '');
  for (const [at, one] of reviews.entries()) {
    const { leaves = {}, does = '', prose, ...answer } = one;
    stage(
      `review-${at + 1}`,
      leaves,
      `${does}\ncat <<'END'\n${prose ?? `\`\`\`json\n${JSON.stringify(answer)}\n\`\`\``}\nEND`,
    );
  }
  project.turn(`echo $RALPHSS_TURN >> ~/turns; K=$(grep -c $RALPHSS_TURN ~/turns)
    [ $RALPHSS_TURN = work ] || [ $K -le ${reviews.length} ] || K=${reviews.length}
    [ ! -f ~/$RALPHSS_TURN-$K.sh ] || . ~/$RALPHSS_TURN-$K.sh
    [ $RALPHSS_TURN = review ] || tick`);
  return Object.assign(project, { turns: () => project.mark('home/turns').split('\n').join(' ') });
}
