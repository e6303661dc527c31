// One part of a job, and what speaks for and against its work.

import type { VNode } from 'preact';
import type { Pointer } from '../../job/journal/pointer.js';
import type { Part } from '../server/parts.js';
import { PartDecisions, Redo, Skip } from './decisions.js';
import { Diff } from './diff.js';
import { useJob } from './live-job.js';
import { Badge, Empty, Fold, LogText, Pre, Text } from './parts.js';

const VERDICTS = {
  tested: { text: 'tested', tone: 'good' },
  read: { text: 'only read', tone: 'warn' },
  'not-met': { text: 'not met', tone: 'bad' },
} as const;

export function WhereToLook({ pointers }: { pointers: Pointer[] }): VNode | null {
  const { linkTo } = useJob();
  if (pointers.length === 0) return null;
  const items = pointers.map(({ phase, file, line, code, text }, index) => {
    const place = file && (line ? `${file}:${line}` : file);
    return (
      <li key={index}>
        <a href={linkTo({ phase, ...(place && { place }), ...(code && { code }) })}>{place ?? phase}</a> {text}
      </li>
    );
  });
  return (
    <section class="card needs" aria-label="Where to look">
      <h3>Where to look</h3>
      <ul>{items}</ul>
    </section>
  );
}

function Requirements({ part: { name: phase, title, requirements } }: { part: Part }): VNode | null {
  const { linkTo } = useJob();
  const links = (key: 'test' | 'place', targets: string[]): VNode[] =>
    targets.map((target) => (
      <a key={target} href={linkTo({ phase, [key]: target })}>
        {target}
      </a>
    ));
  const rows = requirements.map(({ verdict, quote, why, tests, files, code, command, failingTests, log }, index) => (
    <li key={index}>
      <Badge {...VERDICTS[verdict]} />
      <div>
        <Text text={quote} />
        {why && <p class={VERDICTS[verdict].tone}>{why}</p>}
        <p class="places">
          {failingTests.length === 0 && (tests.length > 0 ? links('test', tests) : links('place', files))}
          {command && <code>{command}</code>}
          {links('place', code)}
        </p>
        {failingTests.map(({ path, text }) => (
          <Fold key={path} label={`The failing test, ${path}`} isOpen>
            <Pre text={text} />
          </Fold>
        ))}
        {log && (
          <Fold label="Output of the failing test">
            <LogText of={{ log }} />
          </Fold>
        )}
      </div>
    </li>
  ));
  return rows.length === 0 ? null : (
    <ul class="requirements" aria-label={`Requirements of ${title}`}>
      {rows}
    </ul>
  );
}

function Claims({ part: { claims, proof } }: { part: Part }): VNode {
  return (
    <div class="claims">
      {proof?.commit && <p class="quiet">Commit {proof.commit.slice(0, 7)}</p>}
      {claims.map(({ text, tone }) => (
        <p key={text} class={tone}>
          {text}
        </p>
      ))}
      {proof?.testDiff && (
        <Fold label="What was done to the old tests">
          <Pre text={proof.testDiff} />
        </Fold>
      )}
      {proof?.agentsReason && <p>The agent's reason: {proof.agentsReason}</p>}
    </div>
  );
}

export function Checklist({ part }: { part: Part }): VNode {
  const { place, linkTo } = useJob();
  const rows = part.tasks.map(({ text, state, number, fault }, index) => {
    const address = number === undefined ? undefined : linkTo({ phase: part.name, task: String(number) });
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
          <a href={useJob().linkTo({ phase: name })}>{title}</a> <Badge text={standing} />
        </h3>
        <span class="quiet">{facts}</span>
      </header>
      {why && (
        <p class={standing === 'approved' ? 'quiet' : 'warn'}>
          {standing === 'approved' ? 'You approved it, although' : 'It is not verified, because'} {why}.{' '}
          <Text text={advice} />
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
  const { where, job, place, linkTo } = useJob();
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
            The changes for “<Text text={task.text} />
            ”. <a href={linkTo({ phase: part.name })}>Show the whole phase</a>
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
