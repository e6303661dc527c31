import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Workbench } from '../server/api.js';
import type { JobForm, Options } from '../server/form.js';
import type { Preview } from '../server/launch.js';
import { call, goTo, useAction, useClock, useFetched, useLoaded } from './client.js';
import { useDraft, useDrafts } from './drafts.js';
import { MentionBox, useMentionDraft } from './mention-box.js';
import { Alert, Button, Tabs, Text } from './parts.js';

const SOURCES = ['prompt', 'plan', 'topic'] as const;
const TEXTS = { model: '', effort: '', budget: '', cap: '', workers: '' };
const SWITCHES = { loops: true, keepContext: false, keepTasks: false };

interface Props {
  bench: Workbench;
  onDefaults(): void;
}

export function NewJob({ bench, onDefaults }: Props): VNode {
  const drafts = useDrafts();
  const { project } = drafts;
  const where = { project };
  const source = SOURCES.find((name) => name === drafts.get('source')) ?? 'prompt';
  const prompt = useMentionDraft('prompt');
  const [file, setFile] = useDraft(`${source} file`);
  const pasted = drafts.get('pasted') ?? '';
  const paste = (text: string): void => drafts.edit({ pasted: text, 'plan from': null });
  const hasPaste = source === 'plan' && pasted.trim() !== '';
  // “Run its plan” picks a file, and must not cost the person a plan that is pasted here.
  const isPasted = hasPaste && drafts.get('plan from') !== 'file';
  const { value: plans = [] } = useFetched<string[]>('plans', where);
  const { error, isBusy, act } = useAction();
  const [savedOptions, setSavedOptions] = useState('');

  // Each source has its own options, which last until its job starts. A loop's cap must not reach the next plan.
  const optionsKey = `${source} options`;
  const typed: Partial<Options> = JSON.parse(drafts.get(optionsKey) ?? '{}');
  const saved = bench.projects.find(({ path }) => path === project)?.defaults;
  const defaults = { agent: '', ...TEXTS, ...SWITCHES, ...saved };
  const options: Options = { ...defaults, ...typed };
  const change = (changes: Partial<Options>): void =>
    drafts.edit({ [optionsKey]: JSON.stringify({ ...typed, ...changes }) });
  const form: JobForm = { ...options, source, file, prompt: prompt.expanded, pasted: isPasted ? pasted : '' };
  for (const key of Object.keys(TEXTS) as (keyof typeof TEXTS)[]) form[key] = options[key].trim() || defaults[key];

  // The plan is read again every second, since its file may be edited while the form is open.
  const plan = source === 'plan' ? form.pasted || file.trim() : '';
  const readPlan = async (): Promise<Preview | undefined> => (plan ? call('POST', 'preview', where, form) : undefined);
  const { value: preview, error: fault } = useLoaded(readPlan, plan, useClock());
  const canStart = !isBusy && (!plan || preview !== undefined);
  const start = (startsOver = false): unknown =>
    canStart &&
    act(async () => {
      const body = { ...form, startsOver, previewed: preview?.version };
      const { name } = await call<{ name: string }>('POST', 'jobs', where, body);
      drafts.edit({ [optionsKey]: null });
      goTo({ project, job: name });
    });
  const saveDefaults = async (): Promise<void> => {
    await call('PUT', 'defaults', where, options);
    setSavedOptions(JSON.stringify(options));
    onDefaults();
  };

  const field = (label: string, key: keyof typeof TEXTS, placeholder: string): VNode => (
    <label>
      {label}
      <input
        value={options[key]}
        placeholder={defaults[key] || placeholder}
        onInput={({ currentTarget }) => change({ [key]: currentTarget.value })}
      />
    </label>
  );
  const toggle = (label: string, key: keyof typeof SWITCHES): VNode => (
    <label class="row">
      <input type="checkbox" checked={options[key]} onChange={() => change({ [key]: !options[key] })} />
      {label}
    </label>
  );
  const submit = (event: Event): void => {
    event.preventDefault();
    start();
  };
  const resumeLabel = preview?.existing?.changes.length ? 'Update and resume' : 'Resume';
  return (
    <main class="pane">
      <form
        class="new-job"
        onKeyDown={(event) => event.key === 'Enter' && (event.ctrlKey || event.metaKey) && submit(event)}
        onSubmit={submit}
      >
        <h2>New job</h2>
        <Tabs label="Start from" names={SOURCES} current={source} onPick={(name) => drafts.edit({ source: name })} />
        {source === 'prompt' ? (
          <MentionBox label="Prompt" placeholder="What should the agent do? @ picks a file." rows={8} draft={prompt} />
        ) : (
          <label>
            {source === 'plan' ? 'Plan file' : 'Topic file'}
            <input
              value={isPasted ? '' : file}
              placeholder={isPasted ? 'The pasted plan runs. Clear it to pick a file.' : `${source}.md`}
              disabled={isPasted}
              list="plans"
              onInput={({ currentTarget }) => setFile(currentTarget.value)}
            />
          </label>
        )}
        <datalist id="plans">
          {plans.map((path) => (
            <option key={path} value={path} />
          ))}
        </datalist>
        {source === 'plan' && (
          <label>
            Or paste a plan
            <textarea rows={pasted ? 8 : 2} value={pasted} onInput={(e) => paste(e.currentTarget.value)} />
          </label>
        )}
        {hasPaste && !isPasted && <Button onClick={() => paste(pasted)}>Use the pasted plan</Button>}
        {preview && <PlanPreview {...preview} />}
        <div class="fields">
          {source !== 'topic' && (
            <label>
              Agent
              <select value={options.agent} onChange={({ currentTarget }) => change({ agent: currentTarget.value })}>
                <option value="">From your settings</option>
                {bench.agents.map(({ name, isInstalled }) => (
                  <option key={name} value={name}>
                    {isInstalled ? name : `${name} (not installed)`}
                  </option>
                ))}
              </select>
            </label>
          )}
          {source !== 'topic' && field('Model', 'model', "The agent's own")}
          {source === 'plan' && field('Workers', 'workers', 'From your settings')}
          {field('Effort', 'effort', 'low, medium, high')}
          {field('Budget in dollars', 'budget', source === 'plan' ? 'As in the preview' : 'From your settings')}
          {(source === 'prompt' ? options.loops : source === 'plan') && field('Iteration cap', 'cap', 'Automatic')}
        </div>
        <div class="row wrap">
          {source === 'prompt' && toggle('Loop, rather than one shot', 'loops')}
          {source !== 'topic' && toggle('Keep context', 'keepContext')}
          {source === 'prompt' && toggle('Keep a task list', 'keepTasks')}
        </div>
        <Alert text={fault ?? error} />
        <div class="row wrap">
          <button type="submit" class="primary" disabled={!canStart}>
            {isBusy ? 'Starting…' : preview?.existing ? resumeLabel : 'Start'}
          </button>
          {preview?.existing && (
            <Button disabled={!canStart} title="The earlier job and its commits stay." onClick={() => start(true)}>
              Start over
            </Button>
          )}
          <span class="quiet grow">Ctrl+Enter</span>
          <Button onClick={() => act(saveDefaults)}>
            {savedOptions === JSON.stringify(options) ? 'Saved' : 'Save as defaults'}
          </Button>
        </div>
      </form>
    </main>
  );
}

const commandLine = (label: string, commands: string[]): VNode => (
  <p key={label + commands} class="quiet">
    {label}: <code>{commands.join('; ')}</code>
  </p>
);

function PlanPreview({ title, phases, checks, warnings, commands, limits, existing }: Preview): VNode {
  const changes = existing?.changes.join(' ');
  return (
    <section class="card" aria-label="How the plan was read">
      <h3>{title}</h3>
      {warnings.map((warning) => (
        <p key={warning} class="warn">
          <Text text={warning} />
        </p>
      ))}
      {existing && (
        <p class="live">
          This plan has a job already, {existing.name}.{' '}
          {changes ? `An update would change this: ${changes}` : 'Its tasks and checks have not changed since.'}
        </p>
      )}
      {phases.map(({ name, title: phase, tasks, gate }) => (
        <div key={name}>
          <h4>
            {phase} <span class="quiet">{name}</span>
          </h4>
          <ul>
            {tasks.map(({ text, done }, index) => (
              <li key={index}>
                <Text text={text} /> {done && <span class="good">(done)</span>}
              </li>
            ))}
          </ul>
          {gate.length > 0 ? commandLine('Gate', gate) : <p class="warn">With no check, it can only end unverified.</p>}
        </div>
      ))}
      {checks.length > 0 && commandLine('When all phases are done', checks)}
      {commands.map(({ setting, command }) => commandLine(`Its ${setting} starts`, [command]))}
      <p class="quiet">Limits: {limits.join(', ')}.</p>
    </section>
  );
}
