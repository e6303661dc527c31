import type { VNode } from 'preact';
import type { Part } from '../server/parts.js';
import { addressOf } from './client.js';
import { PartDecisions, Redo, Skip } from './decisions.js';
import { Diff } from './diff.js';
import { Claims, Requirements, WhereToLook } from './evidence.js';
import { useJob } from './live-job.js';
import { Fold, LogText, Pre } from './output.js';
import { Badge, Empty, Markdown } from './parts.js';

export function Checklist({ part }: { part: Part }): VNode {
  const { where, place } = useJob();
  const rows = part.tasks.map(({ text, state, number, fault }, index) => {
    const address = number === undefined ? undefined : addressOf({ ...where, phase: part.name, task: String(number) });
    return (
      <li key={index} class={state === 'done' ? 'done' : ''}>
        <span role="img" aria-label={state}>
          {state === 'done' ? '✓' : state === 'skipped' ? '–' : '○'}
        </span>
        <span>
          <a href={address} aria-current={number === Number(place.task) || undefined}>
            {text.replaceAll('`', '')}
          </a>{' '}
          {state !== 'done' && state !== 'open' && <Badge text={state} />} {fault}
        </span>
      </li>
    );
  });
  return <ul class="checklist">{rows}</ul>;
}

export function PartCard({ part }: { part: Part }): VNode {
  const { name, title, standing, facts, why, advice, log, history } = part;
  return (
    <article class={`card part ${standing === 'failed' ? 'failed' : ''}`}>
      <header class="row wrap">
        <h3 class="grow">
          <a href={addressOf({ ...useJob().where, phase: name })}>{title}</a> <Badge text={standing} />
        </h3>
        <span class="quiet">{facts}</span>
      </header>
      {why && (
        <p class={standing === 'approved' ? 'quiet' : 'warn'}>
          {standing === 'approved' ? 'You approved it, although' : 'It is not verified, because'} {why}.{' '}
          <Markdown inline text={advice} />
        </p>
      )}
      <Requirements part={part} />
      <div class="halves">
        <Checklist part={part} />
        <Claims part={part} />
      </div>
      {history.length > 0 && <p class="note quiet">{history.join('\n')}</p>}
      {log && (
        <Fold key={log.path} label={log.isRed ? 'What failed' : 'Output of the gate'} isOpen={log.isRed}>
          <LogText of={{ log: log.path }} />
        </Fold>
      )}
    </article>
  );
}

/** One part, with the changes of all of it or of one task. */
export function PartView(): VNode {
  const { where, job, place } = useJob();
  const part = job.parts.find(({ name }) => name === place.phase);
  if (!part) return <Empty title={`This job has no phase named ${place.phase}`} />;
  const task = part.tasks.find(({ number }) => number === Number(place.task));
  return (
    <section class="pane report" aria-label="Phase">
      <WhereToLook pointers={job.pointers.filter(({ phase }) => phase === part.name)} />
      <PartCard part={part} />
      {part.gate.length > 0 && <Pre text={part.gate.join('\n')} />}
      <PartDecisions part={part} />
      {task && (
        <div class="row wrap">
          <p>
            The changes for “<Markdown inline text={task.text} />
            ”. <a href={addressOf({ ...where, phase: part.name })}>Show the whole phase</a>
          </p>
          {task.state === 'done' && part.can.redo && <Redo what={String(task.number)} label="Redo this task" />}
          {['open', 'parked'].includes(task.state) && <Skip what={String(task.number)} label="Skip this task" />}
        </div>
      )}
      {part.standing === 'crashed' && (
        <p class="warn">What the killed turn changed is not shown here until the job is resumed.</p>
      )}
      <Diff place={{ ...place, ...where }} />
    </section>
  );
}
