import type { VNode } from 'preact';
import { useLayoutEffect, useMemo, useRef } from 'preact/hooks';
import { withoutStatusBlock } from '../../engine/turn/status-block.js';
import type { EventOf, JobEvent } from '../../job/journal/events.js';
import { turnTitle } from '../../views/turn-title.js';
import { addressOf, type Where } from './client.js';
import { Artifact, Pre } from './output.js';
import { clockTime, duration, Empty, Markdown, type Tone } from './parts.js';

interface Turn {
  type: 'turn';
  start?: EventOf<'turn-start'>;
  end?: EventOf<'turn-end'>;
  number: number;
  items: { event: JobEvent; result?: EventOf<'tool-result'> }[];
}

/** A turn's events go under it, however they were interleaved with other workers'. */
export function grouped(events: readonly JobEvent[]): (Turn | JobEvent)[] {
  const rows: (Turn | JobEvent)[] = [];
  const turns = new Map<number, Turn>();
  for (const event of events) {
    if (!('worker' in event)) {
      rows.push(event);
      continue;
    }
    const turn = turns.get(event.turn) ?? { type: 'turn', number: event.turn, items: [] };
    if (!turns.has(event.turn)) rows.push(turn);
    turns.set(event.turn, turn);
    if (event.type === 'turn-start') turn.start = event;
    else if (event.type === 'turn-end') turn.end = event;
    else if (event.type !== 'tool-result') turn.items.push({ event });
    else
      Object.assign(
        turn.items.find((item) => item.event.type === 'tool-call' && item.event.id === event.id && !item.result) ?? {},
        {
          result: event,
        },
      );
  }
  return rows;
}

export function TurnCard({
  turn: { start, end, number, items },
  where,
  isAlone,
}: {
  turn: Turn;
  where: Where;
  isAlone?: boolean;
}): VNode {
  return (
    <article class="turn">
      <header>
        <strong>{start?.task ? <Markdown inline text={start.task} /> : `Turn ${number}`}</strong>
        <span class="quiet">
          {[start && turnTitle(start), start?.agent, end ? duration(end.durationMs) : 'working…']
            .filter(Boolean)
            .join(' · ')}
        </span>
      </header>
      {items.map(({ event, result }, index) => {
        if (event.type === 'text') return <Markdown key={index} text={withoutStatusBlock(event.text)} />;
        if (event.type === 'notice')
          return (
            <p key={index} class="note warn">
              {event.message}
            </p>
          );
        if (event.type !== 'tool-call' && event.type !== 'thinking') return null;
        return (
          <details key={index} class={`tool ${result?.ok === false ? 'bad' : ''}`}>
            <summary>
              {event.type !== 'tool-call' ? (
                <b>Thinking</b>
              ) : (
                <>
                  <b>{event.tool}</b> {event.input}
                </>
              )}
            </summary>
            <Pre text={event.type !== 'tool-call' ? event.text : `${event.input}\n\n${result?.output ?? ''}`.trim()} />
          </details>
        );
      })}
      {end?.failure && <p class="note bad">{end.failure.message}</p>}
      {end?.claim.summary && <p class="quiet">Says: {end.claim.summary}</p>}
      {end?.commits.map(({ sha, subject }) => (
        <p key={sha} class="commit">
          <code>{sha.slice(0, 7)}</code> {subject}
        </p>
      ))}
      <footer>
        <Artifact where={where} label="Prompt" kind="prompt" id={number} />
        {!isAlone && end && (
          <a href={addressOf({ ...where, turn: String(number) })}>{end.changed > 0 ? 'Diff' : `Turn ${number}`}</a>
        )}
      </footer>
    </article>
  );
}

function noteOf(event: JobEvent): [text: string, tone: Tone] | undefined {
  switch (event.type) {
    case 'run-start':
      return [`Run started at ${clockTime(event.time)}`, 'quiet'];
    case 'run-end':
      return [event.message, event.exitCode === 0 ? 'good' : 'bad'];
    case 'notice':
      return [event.message, event.level === 'warning' ? 'warn' : 'quiet'];
    case 'phase-end':
      return [`${event.phase} is ${event.result}${event.why ? `: ${event.why}` : ''}`, event.why ? 'warn' : 'good'];
    case 'gate-end':
      return [
        `${event.purpose === 'final' ? 'Final check' : 'Gate'} of ${event.gate}: ${event.passed ? 'green' : 'red'}`,
        event.passed ? 'good' : 'bad',
      ];
    case 'step-end':
      return [`${event.step}: ${event.passed ? 'done' : 'failed'}`, event.passed ? 'quiet' : 'bad'];
    case 'wait':
      return [`Waiting until ${clockTime(event.until)}. ${event.message}`, 'warn'];
    case 'edits-put-back':
      return [`Sealed files were changed, and restored: ${event.edits.map(({ path }) => path).join(', ')}`, 'warn'];
    case 'message':
      return [`You: ${event.text}`, 'live'];
    case 'review-refused':
      return [`The review's answer cannot be used: ${event.faults.join(' ')}`, 'warn'];
    case 'question':
      return [`Question ${event.number}: ${event.text ?? event.task}`, 'warn'];
    case 'answer':
      return [`Your answer: ${event.text}`, 'live'];
    case 'landed':
      return [`${event.phase} has landed`, 'good'];
    default:
      return undefined;
  }
}

/** A column for each worker of the last run. What is about a phase goes to the worker that had it. */
export function Consoles({ events, where }: { events: JobEvent[]; where: Where }): VNode {
  const columns = useMemo(() => {
    const workers = new Set(
      events.flatMap((event) => (event.type === 'turn-start' && event.run === events.at(-1)?.run ? event.worker : [])),
    );
    if (workers.size < 2) return undefined;
    const [byWorker, owners] = [
      new Map([...workers].sort((a, b) => a - b).map((worker): [number, JobEvent[]] => [worker, []])),
      new Map<string, number>(),
    ];
    for (const event of events) {
      if (event.type === 'turn-start') owners.set(event.phase, event.worker);
      const worker =
        'worker' in event
          ? event.worker
          : owners.get('phase' in event ? event.phase : 'gate' in event ? event.gate : '');
      (byWorker.get(worker ?? 0) ?? [...byWorker.values()][0])?.push(event);
    }
    return [...byWorker];
  }, [events]);
  const isCut = events[0] !== undefined && events[0].type !== 'run-start' && events.length > 1000;
  return (
    <div class="columns">
      {columns?.map(([worker, own]) => (
        <Console key={worker} events={own} where={where} label={`Worker ${worker}`} isCut={isCut} />
      )) ?? <Console events={events} where={where} isCut={isCut} />}
    </div>
  );
}

function Console({
  events,
  where,
  label,
  isCut,
}: {
  events: JobEvent[];
  where: Where;
  label?: string;
  isCut: boolean;
}): VNode {
  const pane = useRef<HTMLDivElement>(null);
  /** It follows the stream unless the reader has scrolled up. */
  const isAtEnd = useRef(true);
  const rows = useMemo(() => grouped(events), [events]);
  useLayoutEffect(() => {
    if (isAtEnd.current) pane.current?.scrollTo(0, pane.current.scrollHeight);
  }, [events]);
  const onScroll = (): void => {
    const { scrollHeight = 0, scrollTop = 0, clientHeight = 0 } = pane.current ?? {};
    isAtEnd.current = scrollHeight - scrollTop - clientHeight < 60;
  };
  return (
    <div class="pane" ref={pane} onScroll={onScroll} role="log" aria-label={label ?? 'Console'}>
      {label && <h3 class="worker">{label}</h3>}
      {events.length === 0 && (
        <Empty title="Nothing has run yet">Press Start, and the agent's work appears here.</Empty>
      )}
      {isCut && (
        <p class="note quiet">
          Earlier work is under <a href={addressOf({ ...where, view: 'Turns' })}>Turns</a>.
        </p>
      )}
      {rows.map((row, index) => {
        if (row.type === 'turn') return <TurnCard key={`turn-${row.number}`} turn={row} where={where} />;
        const [text, tone] = noteOf(row) ?? [];
        return (
          text && (
            <div key={`${row.time}-${index}`} class={`note ${tone}`}>
              {text} {'log' in row && row.log && <Artifact where={where} label="Output" kind="log" id={row.log} />}
            </div>
          )
        );
      })}
    </div>
  );
}
