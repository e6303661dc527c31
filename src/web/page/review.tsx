import type { VNode } from 'preact';
import { FINAL } from '../../job/journal/events.js';
import type { PhaseOverview } from '../../job/phase-overview.js';
import type { JobDetail } from '../server/feed.js';
import { addressOf, type Where } from './client.js';
import { Answer, Approve, RaiseBudget, Skip, TakeBack } from './decisions.js';
import { Diff } from './diff.js';
import { Artifact, Pre } from './output.js';
import { Badge, duration, Empty, Markdown } from './parts.js';
import { Chart } from './progress.js';

interface Props {
  where: Where;
  detail: JobDetail;
}

/** These have controls of their own. */
const DECIDED_HERE = ['Questions', 'Unverified'];
const TO_KNOW = /^(What |Your uncommitted|For a person)/;
const TONE_OF_MARK: Record<string, string> = { '✓': 'good', '✗': 'bad', '?': 'warn' };

const canUndo = ({ name, commits }: PhaseOverview): boolean => name !== FINAL && commits.length > 0;

export function standingOf({ status, isParked, gate }: PhaseOverview, { pid }: JobDetail): string {
  if (status !== 'started') return status;
  if (isParked) return 'needs an answer';
  return pid ? 'running' : gate?.passed === false ? 'failed' : 'unfinished';
}

function Receipt({ lines = [] }: { lines?: string[] }): VNode | null {
  return lines.length === 0 ? null : (
    <ul class="receipt" aria-label="Receipt">
      {lines.map((line) => (
        <li key={line} class={TONE_OF_MARK[line.trim().charAt(0)] ?? 'quiet'}>
          {line}
        </li>
      ))}
    </ul>
  );
}

function Tasks({ where, detail, phase, current }: Props & { phase: PhaseOverview; current?: string }): VNode {
  const { tasks = [] } = detail.checklists.find(({ name }) => name === phase.name) ?? {};
  return (
    <ul class="checklist">
      {tasks.map(({ text, done }, index) => {
        const { aside } = phase.tasksLeft?.find((task) => task.text === text) ?? {};
        return (
          <li key={index} class={done ? 'done' : ''}>
            <span role="img" aria-label={done ? 'done' : 'open'}>
              {done ? '✓' : '○'}
            </span>
            <span>
              <a href={addressOf({ ...where, phase: phase.name, task: text })} aria-current={text === current}>
                {text.replaceAll('`', '')}
              </a>{' '}
              {aside && <Badge text={aside} tone="warn" />}
            </span>
          </li>
        );
      })}
    </ul>
  );
}

function PhaseCard({
  where,
  detail,
  phase,
  task,
  isAlone,
}: Props & { phase: PhaseOverview; task?: string; isAlone?: boolean }): VNode {
  const { name, title, gate, commits, spend, durationMs, proof, why } = phase;
  const standing = standingOf(phase, detail);
  const Heading = isAlone ? 'h3' : 'h4';
  const facts = [
    name,
    `${commits.length} commit${commits.length === 1 ? '' : 's'}`,
    duration(durationMs),
    spend.cost && `$${spend.cost.toFixed(2)}`,
  ];
  const commands = detail.checklists.find((list) => list.name === name)?.gate ?? [];
  return (
    <article class={`card phase ${standing === 'failed' ? 'failed' : ''}`}>
      <header class="row wrap">
        <Heading class="grow">
          <a href={addressOf({ ...where, phase: name })}>{title}</a> <Badge text={standing} />
        </Heading>
        {standing !== 'pending' && <span class="quiet">{facts.filter(Boolean).join(' · ')}</span>}
      </header>
      {why && <p class="warn">It is not verified, because {why}.</p>}
      <div class="halves">
        <Tasks where={where} detail={detail} phase={phase} current={task} />
        <Receipt lines={detail.receipts[name]} />
      </div>
      {proof?.agentsReason && <Markdown text={`The agent's reason: ${proof.agentsReason}`} />}
      {isAlone && commands.length > 0 && <Pre text={commands.join('\n')} tone="gate" />}
      {gate?.log && (
        <Artifact
          key={gate.log}
          where={where}
          label={`Output of the gate (${gate.passed ? 'green' : 'red'})`}
          kind="log"
          id={gate.log}
          isOpen={!gate.passed}
        />
      )}
    </article>
  );
}

function Unverified({ where, detail, phase }: Props & { phase: PhaseOverview }): VNode {
  return (
    <div class="card needs">
      <h4>
        <a href={addressOf({ ...where, phase: phase.name })}>{phase.title}</a> is unverified
      </h4>
      <Markdown text={`The reason: ${phase.why}. ${phase.fix ?? ''}`} />
      {!detail.pid && (
        <div class="row wrap">
          <Approve where={where} phase={phase.name} />
          {canUndo(phase) && <TakeBack where={where} phase={phase.name} />}
        </div>
      )}
    </div>
  );
}

export function Questions({ where, detail }: Props): VNode {
  const tasks = detail.phases.flatMap(({ tasksLeft = [] }) => tasksLeft);
  return (
    <>
      {detail.questions.map((question) => (
        <Answer
          key={question.number}
          where={where}
          question={question}
          taskNumber={tasks.find(({ phase, text }) => phase === question.phase && text === question.task)?.number}
        />
      ))}
    </>
  );
}

function Lists({ lists, tone }: { lists: JobDetail['attention']; tone: string }): VNode {
  return (
    <>
      {lists.map(({ heading, items }) => (
        <div key={heading} class={`card ${tone}`}>
          <h4>{heading}</h4>
          <ul>
            {items.map((item, index) => (
              <li key={index}>
                <Markdown inline text={item} />
              </li>
            ))}
          </ul>
        </div>
      ))}
    </>
  );
}

/** The report, with what needs a person first. */
export function Review({ where, detail }: Props): VNode {
  const { parts: phases, attention, raisedBudget, questions, ending, pid, kind, lastWords, status } = detail;
  const unverified = kind === 'loop' ? phases.filter((phase) => phase.status === 'unverified') : [];
  const lists = attention.filter(
    ({ heading }) => !DECIDED_HERE.includes(heading) || (heading === 'Unverified' && unverified.length === 0),
  );
  const [toKnow, toDo] = [true, false].map((wanted) => lists.filter(({ heading }) => TO_KNOW.test(heading) === wanted));
  const failed = phases.filter((phase) => standingOf(phase, detail) === 'failed');
  const isStuck =
    status === 'stopped' &&
    !raisedBudget &&
    ending &&
    !ending.questions &&
    !['done', 'part', 'answered', 'stopped', 'signal'].includes(ending.reason);
  // No other card would ask for the run that is missing.
  const isLeft = !pid && status !== 'done' && !raisedBudget && !isStuck && questions.length === 0;
  const needsYou = raisedBudget || isStuck || isLeft || questions.length + unverified.length + (toDo?.length ?? 0) > 0;
  return (
    <section class="pane report" aria-label="Review">
      <h3>{needsYou ? 'Needs you' : pid ? 'Nothing needs you yet' : 'Nothing needs you'}</h3>
      {raisedBudget && <RaiseBudget where={where} raised={raisedBudget} message={ending?.message} />}
      <Questions where={where} detail={detail} />
      {isStuck && (
        <div class="card failed">
          <h4>The run stopped short</h4>
          <Markdown
            text={[ending.message, ending.fix, lastWords && `The agent's last words: ${lastWords}`]
              .filter(Boolean)
              .join('\n\n')}
          />
          {failed.map(({ name, title }) => (
            <a key={name} href={addressOf({ ...where, phase: name })}>
              See {title}
            </a>
          ))}
        </div>
      )}
      {isLeft && (
        <div class={status === 'crashed' ? 'card failed' : 'card needs'}>
          <h4>The job is not finished</h4>
          <Markdown text={`${detail.headline}\n\nPress ${status === 'new' ? 'Start' : 'Resume'} to run it.`} />
        </div>
      )}
      {unverified.map((phase) => (
        <Unverified key={phase.name} where={where} detail={detail} phase={phase} />
      ))}
      <Lists lists={toDo ?? []} tone="needs" />
      <div class="row wrap">
        <h3 class="grow">What was done</h3>
        {!pid && kind === 'loop' && phases.some(({ work }) => work?.length) && <TakeBack where={where} />}
      </div>
      {phases.map((phase) => (
        <PhaseCard key={phase.name} where={where} detail={detail} phase={phase} />
      ))}
      <Lists lists={toKnow ?? []} tone="" />
      {detail.chart.length > 1 && (
        <div class="card">
          <h4>Spend over the turns</h4>
          <Chart points={detail.chart} />
        </div>
      )}
    </section>
  );
}

/** One phase, with the changes of all of it or of one task. */
export function PhaseView({ where, detail, name, task }: Props & { name: string; task?: string }): VNode {
  const phase = detail.parts.find((known) => known.name === name);
  if (!phase) return <Empty title={`This job has no phase named ${name}`} />;
  const left = phase.tasksLeft?.filter(({ aside }) => aside !== 'skipped') ?? [];
  const open = left.find(({ text }) => text === task);
  const isIdlePlan = !detail.pid && detail.kind === 'loop';
  return (
    <section class="pane report" aria-label="Phase">
      <PhaseCard where={where} detail={detail} phase={phase} task={task} isAlone />
      <div class="row wrap">
        {isIdlePlan && phase.status === 'unverified' && <Approve where={where} phase={name} />}
        {isIdlePlan && canUndo(phase) && <TakeBack where={where} phase={name} />}
        {open && <Skip where={where} what={String(open.number)} label="Skip this task" />}
        {detail.kind === 'loop' && name !== FINAL && ['pending', 'started'].includes(phase.status) && (
          <Skip where={where} what={name} label="Skip this phase" />
        )}
      </div>
      <Diff
        where={{ ...where, phase: name, ...(task && { task }) }}
        version={`${detail.spend.turns} ${detail.undos.length}`}
      >
        {task && (
          <p>
            The changes for “<Markdown inline text={task} />
            ”. <a href={addressOf({ ...where, phase: name })}>Show the whole phase</a>
          </p>
        )}
        {detail.status === 'crashed' && phase.status === 'started' && (
          <p class="warn">What the killed turn changed is not shown here until the job is resumed.</p>
        )}
      </Diff>
    </section>
  );
}
