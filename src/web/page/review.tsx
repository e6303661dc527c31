import type { VNode } from 'preact';
import type { Attention } from '../../views/attention.js';
import type { JobModel } from '../server/model.js';
import { Answer, PartDecisions, RaiseBudget, Undo } from './decisions.js';
import { WhereToLook } from './evidence.js';
import { useJob } from './live-job.js';
import { PartCard } from './part-view.js';
import { Badge, Markdown } from './parts.js';
import { Chart } from './progress.js';

const listCard = ({ kind, heading, items, advice }: Attention, tone: string): VNode => (
  <div key={kind} class={`card ${tone}`}>
    <h4>{heading}</h4>
    <ul>
      {items.map((item, index) => (
        <li key={index}>
          <Markdown inline text={item} />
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
      {stop && (
        <div class={stop.isFault ? 'card failed' : 'card needs'}>
          <h4>{stop.heading}</h4>
          <Markdown text={stop.text} />
          {stop.lastWords && <Markdown text={`The agent's last words: ${stop.lastWords}`} />}
        </div>
      )}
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
