import type { VNode } from 'preact';
import { useEffect, useMemo, useState } from 'preact/hooks';
import { call, useAction } from './client.js';
import { useJob } from './live-job.js';
import { Alert, Button } from './parts.js';

/** A control turns into its opposite once it has worked. For this long, a second press is taken for a slip. */
const SETTLE_MS = 1200;

export function Controls(): VNode {
  const { where, job } = useJob();
  const { isRunning, status, heeding, can } = job;
  const { error, isBusy, act } = useAction();
  const [isSettling, setSettling] = useState(false);
  const isLocked = isBusy || isSettling;
  const send = (route: string, body: object = {}): void => {
    if (isLocked) return;
    setSettling(true);
    void act(() => call('POST', route, where, body)).then(() => setTimeout(() => setSettling(false), SETTLE_MS));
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
