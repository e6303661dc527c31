import type { VNode } from 'preact';
import type { Step, TurnEntry } from '../server/timeline.js';
import { useFetched } from './client.js';
import { Diff } from './diff.js';
import { useJob } from './live-job.js';
import { Alert, Badge, Empty, Fold, LogText, Markdown, Pre, Text } from './parts.js';

function stepView({ kind, text, tool, result }: Step, index: number): VNode {
  if (kind === 'text') return <Markdown key={index} text={text} />;
  if (kind === 'notice')
    return (
      <p key={index} class="note warn">
        {text}
      </p>
    );
  return (
    <details key={index} class={`tool ${result?.ok === false ? 'bad' : 'quiet'}`}>
      <summary>
        <b>{tool ?? 'Thinking'}</b> {tool && text}
      </summary>
      <Pre text={`${text}\n\n${result?.output ?? ''}`.trim()} />
    </details>
  );
}

export function TurnCard({ entry: { turn, task, title, steps, isAbridged, end } }: { entry: TurnEntry }): VNode {
  const { job, place, linkTo } = useJob();
  const address = linkTo({ turn: String(turn) });
  return (
    <article class="card">
      <strong>{task ? <Text text={task} /> : `Turn ${turn}`}</strong>
      <small>
        {title} · {end?.duration ?? (job.isRunning ? 'working…' : 'cut short')}
      </small>
      {isAbridged && <a href={address}>Earlier steps</a>}
      {steps.map(stepView)}
      {end?.failure && <p class="note bad">{end.failure}</p>}
      {end?.summary && <p class="quiet">Says: {end.summary}</p>}
      {end?.commits.map(({ sha, subject }) => (
        <p key={sha}>
          <code class="good">{sha.slice(0, 7)}</code> {subject}
        </p>
      ))}
      <Fold label="Prompt">
        <LogText of={{ turn: String(turn) }} />
      </Fold>
      {!place.turn && end && <a href={address}>{end.changed > 0 ? 'Diff' : `Turn ${turn}`}</a>}
    </article>
  );
}

export function TurnList(): VNode {
  const { where, job, linkTo } = useJob();
  const { value: turns, error } = useFetched<TurnEntry[]>('turns', where, job.workVersion);
  return (
    <section class="pane turns" aria-label="Turns">
      <Alert text={error} />
      {turns?.length === 0 && <Empty title="Nothing has run yet" />}
      {turns?.map(({ turn, phase, task, step, title, end, isUndone }) => (
        <a key={turn} class="row" href={linkTo({ turn: String(turn) })}>
          <b>{turn}</b> <span class="grow">{task?.replaceAll('`', '') ?? step ?? end?.summary ?? title}</span>
          {end?.failure && <Badge text="failed" />}
          {isUndone && <Badge text="undone" />}
          <span class="quiet extra">
            {[phase, end?.changed && `${end.changed} changed`, end?.cost].filter(Boolean).join(' · ')}
          </span>
        </a>
      ))}
    </section>
  );
}

export function TurnView({ turn }: { turn: number }): VNode {
  const { where, job, linkTo } = useJob();
  const place = { ...where, turn: String(turn) };
  const { value: entry, error } = useFetched<TurnEntry>('turn', place, `${job.toolCalls} ${job.workVersion}`);
  return (
    <section class="pane report" aria-label="Turn">
      <div class="row wrap">
        <h3 class="grow">
          Turn {turn} of {job.turnCount}
        </h3>
        {turn > 1 && <a href={linkTo({ turn: String(turn - 1) })}>Previous</a>}
        {turn < job.turnCount && <a href={linkTo({ turn: String(turn + 1) })}>Next</a>}
      </div>
      <Alert text={error} />
      {entry && <TurnCard key={turn} entry={entry} />}
      {entry?.end && <Diff place={place} />}
    </section>
  );
}
