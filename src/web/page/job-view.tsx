import type { VNode } from 'preact';
import { Chat } from './chat.js';
import { addressOf, goTo, useClock, type Where } from './client.js';
import { Controls } from './controls.js';
import { RaiseBudget } from './decisions.js';
import { Follow } from './follow.js';
import { JobContext, useJob, useLiveJob } from './live-job.js';
import { PartView } from './part-view.js';
import { Alert, Badge, compact, Empty, Markdown, Tabs } from './parts.js';
import { Progress } from './progress.js';
import { Review } from './review.js';
import { Thread } from './thread.js';
import { TurnList, TurnView } from './turns.js';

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
    <JobContext.Provider value={{ where, job, place }}>
      <main class="job">
        <header>
          <div class="grow">
            <h2 title={job.name}>
              {job.title} <Badge text={job.standing} />
            </h2>
            <p class={job.heeding ? 'warn' : 'quiet'} aria-live="polite">
              <Markdown inline text={job.outlook} />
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
