// Where a job opens once it has stopped: a plan's or a loop's report, or a discussion's thread.

import type { VNode } from 'preact';
import type { Attention } from '../../views/attention.js';
import type { JobModel } from '../server/model.js';
import { goTo } from './client.js';
import { Answer, PartDecisions, RaiseBudget, Undo } from './decisions.js';
import { useDrafts } from './drafts.js';
import { useJob } from './live-job.js';
import { PartCard, WhereToLook } from './part-view.js';
import { Badge, Button, Markdown, Text } from './parts.js';
import { Chart } from './progress.js';

const listCard = ({ heading, items, advice }: Attention, tone: string): VNode => (
  <div key={heading} class={`card ${tone}`}>
    <h4>{heading}</h4>
    <ul>
      {items.map((item, index) => (
        <li key={index}>
          <Text text={item} />
        </li>
      ))}
    </ul>
    {advice && <p>{advice}</p>}
  </div>
);

const Branch = ({ branch, pullRequest, pullRequestState, mergedInto }: JobModel): VNode => (
  <p>
    {mergedInto ? `Merged into ${mergedInto}.` : `The work is on the branch ${branch}.`}{' '}
    {pullRequest && <a href={pullRequest}>Pull request</a>} {pullRequestState && <Badge text={pullRequestState} />}
  </p>
);

const StopCard = ({ isFault, heading, text, lastWords }: NonNullable<JobModel['stop']>): VNode => (
  <div class={isFault ? 'card failed' : 'card needs'}>
    <h4>{heading}</h4>
    <p class="note">
      <Text text={text} />
    </p>
    {lastWords && <Markdown text={`The agent's last words: ${lastWords}`} />}
  </div>
);

/** The report, with what needs a person first. */
export function Review(): VNode {
  const { job } = useJob();
  const { stop, usedUp, questions, pointers, toDo } = job;
  const troubled = job.parts.filter(({ needsYou }) => needsYou);
  const needsYou = stop || usedUp || [questions, pointers, toDo, troubled].some(({ length }) => length > 0);
  return (
    <section class="pane report" aria-label="Review">
      <h3>{needsYou ? 'Needs you' : job.isRunning ? 'Nothing needs you yet' : 'Nothing needs you'}</h3>
      <WhereToLook pointers={pointers} />
      {usedUp && <RaiseBudget {...usedUp} />}
      {questions.map((question) => (
        <Answer key={question.number} {...question} />
      ))}
      {stop && <StopCard {...stop} />}
      {troubled.map((part) => [<PartCard key={part.name} part={part} />, <PartDecisions key="decide" part={part} />])}
      {toDo.map((list) => listCard(list, 'needs'))}
      <div class="row wrap">
        <h3 class="grow">{troubled.length > 0 ? 'The rest of the job' : 'What was done'}</h3>
        {job.can.undoLast && <Undo />}
      </div>
      {job.branch && <Branch {...job} />}
      {job.parts.map((part) => !part.needsYou && <PartCard key={part.name} part={part} />)}
      {job.toKnow.map((list) => listCard(list, ''))}
      <Chart />
    </section>
  );
}

/** A discussion's rounds, under its synthesis. */
export function Thread(): VNode {
  const { where, job } = useJob();
  const drafts = useDrafts();
  const previewPlan = (): void => {
    drafts.edit({ source: 'plan', 'plan file': job.planFile ?? '', 'plan from': 'file' });
    goTo({ project: where.project ?? '' });
  };
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the pane scrolls, so the keyboard must reach it.
    <section class="pane" aria-label="Discussion" tabIndex={0}>
      {job.stop?.isFault && <StopCard {...job.stop} />}
      {job.synthesis && (
        <article class="card synthesis" aria-label="Synthesis">
          <Markdown text={job.synthesis} />
          {job.planFile && <Button onClick={previewPlan}>Run its plan</Button>}
        </article>
      )}
      <div class="halves">
        {job.rounds.map(({ name, title, agent, text, isSpeaking }) => (
          <article key={name} class="card">
            <strong>{title}</strong>
            <small>{agent}</small>
            <Markdown text={text ?? (isSpeaking ? `${agent} is speaking…` : 'Has not spoken yet.')} />
          </article>
        ))}
      </div>
    </section>
  );
}
