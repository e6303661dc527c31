// A control for each thing that a person can decide.

import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { PlannedUndo } from '../server/actions.js';
import type { JobModel } from '../server/model.js';
import type { Part } from '../server/parts.js';
import { useLoaded } from './client.js';
import { useJob } from './live-job.js';
import { Alert, Ask, Button, Markdown } from './parts.js';

/** A button that unfolds a form. The form gets a function that folds it again. */
function Choice({ label, children }: { label: string; children(close: () => void): ComponentChildren }): VNode {
  const [isOpen, setOpen] = useState(false);
  return (
    <div class="choice">
      <Button aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
        {label}…
      </Button>
      {isOpen && children(() => setOpen(false))}
    </div>
  );
}

/** `what` is a phase's name or a task's number, here and in `Redo`. */
export function Skip({ what, label }: { what: string; label: string }): VNode {
  const { job, post } = useJob();
  const [isQueued, setQueued] = useState(false);
  const skip = async (): Promise<void> => setQueued((await post<{ isQueued: boolean }>('skip', { what })).isQueued);
  if (isQueued && job.isRunning) return <span class="quiet">It will be skipped after this turn.</span>;
  return (
    <Choice label={label}>
      {() => (
        <>
          <p class="quiet">The job will then not be called verified.</p>
          <Ask button="Skip it" onSend={skip} />
        </>
      )}
    </Choice>
  );
}

export function Redo({ what, label }: { what: string; label: string }): VNode {
  const { post } = useJob();
  const redo = (note: string): Promise<unknown> => post('redo', { what, note });
  return (
    <Choice label={label}>
      {(close) => (
        <Ask label="What should change?" about={what} button="Redo it" onSend={(note) => redo(note).then(close)} />
      )}
    </Choice>
  );
}

function UndoForm({ phase, close }: { phase?: string; close(): void }): VNode {
  const { post } = useJob();
  const { value: shown, error } = useLoaded(() => post<PlannedUndo>('undo', { phase }), '');
  if (!shown) return <Alert text={error} />;
  const undo = (note: string): Promise<void> => post('undo', { phase, note, work: shown.work }).then(close);
  const steps = [
    ...shown.commits.toReversed().map(({ sha, subject }) => `Revert ${sha.slice(0, 7)} ${subject}`),
    ...(shown.redoNote ? [`Withdraw your note “${shown.redoNote}”`] : shown.tasks.map((task) => `Untick “${task}”`)),
  ];
  return (
    <>
      <p class="note">{steps.join('\n')}</p>
      {shown.warning && <p class="warn">{shown.warning} “Redo” changes work with no revert.</p>}
      <Ask label="Tell the next attempt why" about={phase} isOptional button="Undo it" onSend={undo} />
    </>
  );
}

/** With no phase, it takes back the last task. */
export const Undo = ({ phase }: { phase?: string }): VNode => (
  <Choice label={`Undo ${phase ?? 'the last task'}`}>{(close) => <UndoForm phase={phase} close={close} />}</Choice>
);

export function PartDecisions({ part: { name, can } }: { part: Part }): VNode {
  const { post } = useJob();
  const approve = (): Promise<unknown> => post('approve', { phase: name });
  return (
    <div class="row wrap">
      {can.approve && <Ask button={`Approve ${can.land ? 'and land ' : ''}${name}`} onSend={approve} />}
      {can.prove && <Ask button="Prove again" onSend={() => post('prove')} />}
      {can.redo && <Redo what={name} label={`Redo ${name}`} />}
      {can.undo && <Undo phase={name} />}
      {can.skip && <Skip what={name} label="Skip this phase" />}
    </div>
  );
}

export function Answer({ number, phase, task, text, taskNumber }: JobModel['questions'][number]): VNode {
  const { job, post } = useJob();
  const answer = (typed: string): Promise<unknown> => post('answer', { text: typed, to: number });
  return (
    <div class="card needs">
      <h4>
        Question {number} <span class="quiet">{[phase, task?.replaceAll('`', '')].filter(Boolean).join(' · ')}</span>
      </h4>
      <Markdown text={text ?? 'Only a person can do this. Say when it is done.'} />
      <Ask label={`Your answer to question ${number}`} button="Answer" onSend={answer} />
      {job.parts.some(({ name, can }) => name === phase && can.skip) && (
        <Skip what={String(taskNumber ?? phase)} label={taskNumber ? 'Skip this task' : 'Skip this phase'} />
      )}
    </div>
  );
}

const BUDGETS: Record<string, string> = {
  'max-cost': 'New budget in dollars',
  'max-tokens': 'New budget in tokens',
  'max-time': 'New time limit',
};

export function RaiseBudget({ setting, amount, message }: NonNullable<JobModel['usedUp']>): VNode {
  const { post } = useJob();
  const raise = (typed: string): Promise<unknown> => post('run', { budget: { [setting]: typed } });
  return (
    <div class="card needs">
      <strong>{message}</strong>
      <p>{BUDGETS[setting]}, over all the job's runs:</p>
      <Ask label={BUDGETS[setting]} initial={amount} button="Raise it and go on" onSend={raise} />
    </div>
  );
}
