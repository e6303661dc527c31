import type { VNode } from 'preact';
import { useEffect, useMemo, useState } from 'preact/hooks';
import { Chat } from './chat.js';
import { addressOf, goTo, useAction, useClock, type Where } from './client.js';
import { RaiseBudget } from './decisions.js';
import { Follow } from './follow.js';
import { JobContext, openJob, useJob, useLiveJob } from './live-job.js';
import { PartView } from './part-view.js';
import { Alert, Badge, Button, compact, Empty, Tabs, Text } from './parts.js';
import { Progress } from './progress.js';
import { Review, Thread } from './review.js';
import { TurnList, TurnView } from './turns.js';

/** A control turns into its opposite once it has worked. For this long, a second press is taken for a slip. */
const SETTLE_MS = 1200;

function Controls(): VNode {
  const { post, job } = useJob();
  const { isRunning, status, heeding, can } = job;
  const { error, isBusy, act } = useAction();
  const [isSettling, setSettling] = useState(false);
  const isLocked = isBusy || isSettling;
  const send = (route: string, body?: object): void => {
    if (isLocked) return;
    setSettling(true);
    void act(() => post(route, body)).then(() => setTimeout(() => setSettling(false), SETTLE_MS));
  };
  const startOrStop = (): void => (isRunning ? send('order', { order: 'stop-now' }) : send('run'));
  // The form for a new job has the same shortcut, so a second press can arrive just after this view opens.
  const changedAt = useMemo(() => Date.now(), [isRunning]);
  useEffect(() => {
    const onKey = (event: KeyboardEvent): void => {
      const isShortcut = event.key === 'Enter' && (event.ctrlKey || event.metaKey);
      if (!isShortcut || (event.target as Element).matches('input, textarea')) return;
      event.preventDefault();
      if (can.run && !event.repeat && Date.now() - changedAt > SETTLE_MS) startOrStop();
    };
    addEventListener('keydown', onKey);
    return () => removeEventListener('keydown', onKey);
  });
  const control = (label: string, onClick: () => void, look = ''): VNode => (
    <Button class={look} aria-disabled={isLocked} onClick={onClick}>
      {label}
    </Button>
  );
  const isHeld = status === 'paused' || status === 'waiting' || heeding === 'pause' || heeding === 'stop';
  const startLabel = status === 'new' ? 'Start' : 'Resume';
  return (
    <div class="controls">
      {job.sessionId && !isRunning && can.run && control('Clear Session', () => send('fresh'))}
      {isRunning && control(isHeld ? 'Go on' : 'Pause', () => send('order', { order: isHeld ? 'resume' : 'pause' }))}
      {isRunning && heeding !== 'stop' && control('Finish turn', () => send('order', { order: 'stop' }))}
      {can.run && control(isRunning ? 'Stop' : startLabel, startOrStop, isRunning ? 'bad' : 'primary')}
      <Alert text={error} />
    </div>
  );
}

function duration(ms: number): string {
  const seconds = Math.round(ms / 1000);
  const [hours, minutes] = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60];
  return hours > 0 ? `${hours}h ${minutes}m` : minutes > 0 ? `${minutes}m ${seconds % 60}s` : `${seconds}s`;
}

function StatusBar(): VNode {
  const { job } = useJob();
  const { spend, streamingTokens, updatedAt = '' } = job;
  const sinceLastEvent = useClock() - Date.parse(updatedAt);
  return (
    <div class="status" role="status">
      <span>{job.progress}</span>
      {job.isStalling && <Badge text="stalled" tone="warn" />}
      {job.hasExitSignal && <Badge text="exit signal received" />}
      <span class="grow" />
      {job.sessionId && <span class="extra">session {job.sessionId}</span>}
      <span>{duration(job.elapsedMs + (job.isRunning ? Math.max(0, sinceLastEvent) : 0))}</span>
      <span class="extra">
        {job.toolCalls} tool calls · {compact(spend.inputTokens)} in · {streamingTokens > 0 && '~'}
        {compact(spend.outputTokens + streamingTokens)} out · {compact(spend.cachedTokens)} cached
      </span>
      <b>{job.cost}</b>
    </div>
  );
}

export function JobView({ where, place }: { where: Where; place: Where }): VNode {
  const { job, entries, error } = useLiveJob(where);
  if (!job)
    return <main>{error ? <Empty title="This job cannot be shown">{error}</Empty> : <Empty title="Opening…" />}</main>;

  const { phase, task, turn } = place;
  const views = job.isDiscussion ? ['Thread', 'Follow', 'Turns'] : ['Review', 'Follow', 'Tasks', 'Turns'];
  const usual = job.isDiscussion ? 'Thread' : job.isRunning || job.status === 'new' ? 'Follow' : 'Review';
  const view = phase ? 'Review' : turn ? 'Turns' : (views.find((name) => name === place.view) ?? usual);
  return (
    <JobContext.Provider value={openJob(where, job, place)}>
      <main class="job">
        <header>
          <div class="grow">
            <h2 title={job.name}>
              {job.title} <Badge text={job.standing} />
            </h2>
            <p class={job.heeding ? 'warn' : 'quiet'} aria-live="polite">
              <Text text={job.outlook} />
            </p>
          </div>
          <Controls />
        </header>
        <Alert text={error} />
        <div class="row views">
          <Tabs label="View" names={views} current={view} onPick={(name) => goTo({ ...where, view: name })} />
          {job.turnCount > 1 && <a href={addressOf({ ...where, turn: '1' })}>First turn</a>}
        </div>
        {job.usedUp && (view !== 'Review' || phase) && <RaiseBudget {...job.usedUp} />}
        <div class="panes">
          {/* The key drops a half-made decision, which would otherwise move to the next phase or task. */}
          {view === 'Review' && (phase ? <PartView key={`${phase} ${task}`} /> : <Review />)}
          {view === 'Thread' && <Thread />}
          {view === 'Follow' && <Follow entries={entries} />}
          {view === 'Tasks' && <Progress />}
          {view === 'Turns' && (turn ? <TurnView turn={Number(turn)} /> : <TurnList />)}
        </div>
        <Chat />
        <StatusBar />
      </main>
    </JobContext.Provider>
  );
}
