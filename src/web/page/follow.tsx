import type { VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import type { Entry } from '../server/timeline.js';
import { useJob } from './live-job.js';
import { Badge, Empty, Fold, LogText } from './parts.js';
import { Progress } from './progress.js';
import { TurnCard } from './turns.js';

function entryView(entry: Entry): VNode {
  if (entry.kind === 'turn') return <TurnCard key={entry.id} entry={entry} />;
  return (
    <div key={entry.id} class={`note ${entry.tone}`}>
      {entry.text}
      {entry.log && (
        <Fold label="Output">
          <LogText of={{ log: entry.log }} />
        </Fold>
      )}
    </div>
  );
}

function Console({ entries, label }: { entries: Entry[]; label?: string }): VNode {
  const { job, linkTo } = useJob();
  const pane = useRef<HTMLDivElement>(null);
  // The pane follows the stream unless the reader has scrolled up.
  const isAtEnd = useRef(true);
  useLayoutEffect(() => {
    if (isAtEnd.current) pane.current?.scrollTo(0, pane.current.scrollHeight);
  });
  const onScroll = (): void => {
    const { scrollHeight = 0, scrollTop = 0, clientHeight = 0 } = pane.current ?? {};
    isAtEnd.current = scrollHeight - scrollTop - clientHeight < 60;
  };
  return (
    <div class="pane" ref={pane} onScroll={onScroll} role="log" aria-label={label ?? 'Console'}>
      {label && <h3 class="worker">{label}</h3>}
      {job.status === 'new' && <Empty title="Nothing has run yet">Press Start to see the agent's work here.</Empty>}
      {job.isStreamAbridged && <a href={linkTo({ view: 'Turns' })}>Earlier work is under Turns.</a>}
      {entries.map(entryView)}
    </div>
  );
}

/** The parts at a glance, and a column for each worker. */
export function Follow({ entries }: { entries: Entry[] }): VNode {
  const { job, linkTo } = useJob();
  const workers = [...new Set(entries.map(({ worker }) => worker))].sort((a, b) => a - b);
  const columns = workers.map((worker) => (
    <Console key={worker} entries={entries.filter((entry) => entry.worker === worker)} label={`Worker ${worker}`} />
  ));
  return (
    <div class="follow">
      {!job.isDiscussion && (
        <nav class="strip" aria-label="Phases">
          {job.parts.map(({ name, title, standing }) => (
            <a key={name} href={linkTo({ phase: name })}>
              {title} <Badge text={standing} />
            </a>
          ))}
          {job.questions.length > 0 && <a href={linkTo({ view: 'Review' })}>Answer the open question</a>}
        </nav>
      )}
      <div class="work">
        <div class="columns">{columns.length > 1 ? columns : <Console entries={entries} />}</div>
        {!job.isDiscussion && columns.length < 3 && <Progress />}
      </div>
    </div>
  );
}
