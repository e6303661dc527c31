import type { VNode } from 'preact';
import { useEffect, useMemo, useState } from 'preact/hooks';
import { traitsOf } from '../../job/kinds.js';
import type { JobDetail } from '../server/feed.js';
import { Chat } from './chat.js';
import { call, useAction, useLiveJob, type Where } from './client.js';
import { Console } from './console.js';
import { Alert, Badge, clockTime, compact, duration, Empty, Tabs } from './parts.js';
import { Progress, Thread } from './progress.js';

function StatusBar({ detail }: { detail: JobDetail }): VNode {
  const { tasks, spend, pid, status, ending, streamingTokens, updatedAt = '' } = detail;
  const [now, setNow] = useState(Date.now());
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), 1000);
    return () => clearInterval(timer);
  }, []);
  return (
    <div class="status" role="status">
      {tasks.open + tasks.done > 0 && (
        <span>
          {tasks.open} open · {tasks.done} done
        </span>
      )}
      {pid && detail.stalls > 1 && <Badge text="stalled" tone="warn" />}
      {status === 'stopped' && ending?.reason === 'stall' && <Badge text="no progress" tone="bad" />}
      {detail.waitingUntil && <Badge text={`waiting until ${clockTime(detail.waitingUntil)}`} tone="warn" />}
      {detail.hasExitSignal && <Badge text="exit signal received" />}
      {status === 'done' && traitsOf(detail).hasGates && <Badge text={detail.verified ? 'verified' : 'unverified'} />}
      <span class="grow" />
      {detail.sessionId && <span title={detail.sessionId}>session {detail.sessionId.slice(0, 13)}</span>}
      <span>{duration(detail.elapsedMs + (pid ? Math.max(0, now - Date.parse(updatedAt)) : 0))}</span>
      <span>{detail.toolCalls} tool calls</span>
      <span>
        {compact(spend.inputTokens)} in · {streamingTokens > 0 && '~'}
        {compact(spend.outputTokens + streamingTokens)} out · {compact(spend.cachedTokens)} cached
      </span>
      <b>{detail.cost}</b>
    </div>
  );
}

export function JobView({ project, job }: { project: string; job: string }): VNode {
  const where: Where = useMemo(() => ({ project, job }), [project, job]);
  const { events, detail, error: streamError } = useLiveJob(where);
  const { error, isBusy, act } = useAction();
  const [picked, setPicked] = useState<string>();
  const order = (name: string): Promise<void> => act(() => call('POST', 'order', where, { order: name }));
  const startOrStop = (): Promise<void> => (detail?.pid ? order('stop-now') : act(() => call('POST', 'run', where)));
  const canRun = detail !== undefined && (detail.status !== 'done' || traitsOf(detail).takesTasks);
  useEffect(() => {
    const onKey = ({ key, ctrlKey, metaKey }: KeyboardEvent): unknown =>
      key === 'Enter' && (ctrlKey || metaKey) && canRun && !isBusy && startOrStop();
    addEventListener('keydown', onKey);
    return () => removeEventListener('keydown', onKey);
  });
  if (!detail)
    return (
      <main>
        {streamError ? <Empty title="This job cannot be shown">{streamError}</Empty> : <Empty title="Opening…" />}
      </main>
    );

  const { pid, status, kind } = detail;
  const { writes } = traitsOf(detail);
  const views = writes ? ['Console', 'Tasks'] : ['Thread', 'Console'];
  const view = picked ?? (views[0] as string);
  const isHeld = status === 'paused' || status === 'waiting';
  return (
    <main class={`job ${kind} shows-${view.toLowerCase()}`}>
      <header>
        <div class="grow">
          <h2>
            {detail.title} <Badge text={status} />
          </h2>
          <p class="quiet">
            {detail.headline} {!pid && detail.ending?.fix}
          </p>
        </div>
        <div class="row">
          {detail.sessionId && (
            <button type="button" onClick={() => act(() => call('POST', 'fresh', where))}>
              Clear Session
            </button>
          )}
          {pid && (
            <button type="button" onClick={() => order(isHeld ? 'resume' : 'pause')}>
              {isHeld ? 'Go on' : 'Pause'}
            </button>
          )}
          {pid && (
            <button type="button" onClick={() => order('stop')}>
              Finish turn
            </button>
          )}
          {canRun && (
            <button
              type="button"
              class={pid ? 'danger' : 'primary'}
              title="Ctrl+Enter"
              disabled={isBusy}
              onClick={startOrStop}
            >
              {pid ? 'Stop' : status === 'new' ? 'Start' : 'Resume'}
            </button>
          )}
        </div>
      </header>
      <Alert text={error ?? streamError} />
      <Tabs label="View" names={views} current={view} onPick={setPicked} />
      <div class="panes">
        {view === 'Thread' ? <Thread detail={detail} /> : <Console events={events} where={where} />}
        {writes && <Progress detail={detail} />}
      </div>
      <Chat
        where={where}
        messages={detail.messages}
        placeholder={writes ? 'Tell the agent something; @ picks a file' : 'Add a remark for the next round'}
      />
      <StatusBar detail={detail} />
    </main>
  );
}
