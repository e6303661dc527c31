import type { VNode } from 'preact';
import { useEffect, useMemo, useState } from 'preact/hooks';
import type { Workbench } from '../server/api.js';
import type { JobForm } from '../server/launch.js';
import type { Project } from '../server/projects.js';
import { call, useAction } from './client.js';
import { MentionBox } from './mention-box.js';
import { Mentions } from './mentions.js';
import { Alert, Tabs } from './parts.js';

const BLANK: JobForm = {
  source: 'prompt',
  prompt: '',
  file: '',
  agent: '',
  model: '',
  effort: '',
  loops: true,
  cap: '',
  budget: '',
  keepContext: false,
  keepTasks: false,
};
const SAVE_AFTER_MS = 300;

type Keys<Value> = { [Key in keyof JobForm]: JobForm[Key] extends Value ? Key : never }[keyof JobForm];

export function NewJob({
  project,
  agents,
  onStart,
}: {
  project: Project;
  agents: Workbench['agents'];
  onStart(name: string): void;
}): VNode {
  const where = { project: project.path };
  const mentions = useMemo(() => new Mentions(), []);
  const [form, setForm] = useState<JobForm>({ ...BLANK, ...project.defaults, prompt: project.draft });
  const [plans, setPlans] = useState<string[]>([]);
  const [isSaved, setSaved] = useState(false);
  const { error, isBusy, act } = useAction();
  const change = (changes: Partial<JobForm>): void => {
    setForm((old) => ({ ...old, ...changes }));
    setSaved(false);
  };

  useEffect(() => void call<string[]>('GET', 'plans', where).then(setPlans, () => {}), [project.path]);
  useEffect(() => {
    const text = mentions.expand(form.prompt);
    if (text === project.draft) return undefined;
    project.draft = text;
    const timer = setTimeout(() => call('PUT', 'draft', where, { text }).catch(() => {}), SAVE_AFTER_MS);
    return () => project.draft !== text && clearTimeout(timer);
  }, [form.prompt]);

  const isPrompt = form.source === 'prompt';
  const canStart = !isBusy && (isPrompt ? form.prompt : form.file).trim() !== '';
  const start = (): unknown =>
    canStart &&
    act(async () =>
      onStart(
        (await call<{ name: string }>('POST', 'jobs', where, { ...form, prompt: mentions.expand(form.prompt) })).name,
      ),
    );
  const saveDefaults = (): unknown =>
    act(async () => {
      await call('PUT', 'defaults', where, form);
      project.defaults = { ...form, source: 'prompt', file: '' };
      setSaved(true);
    });
  const field = (label: string, key: Keys<string>, placeholder: string, list?: string): VNode => (
    <label>
      {label}
      <input
        value={form[key]}
        placeholder={placeholder}
        list={list}
        onInput={({ currentTarget }) => change({ [key]: currentTarget.value })}
      />
    </label>
  );
  const toggle = (label: string, key: Keys<boolean>): VNode => (
    <label class="toggle">
      <input
        type="checkbox"
        checked={form[key]}
        onChange={({ currentTarget }) => change({ [key]: currentTarget.checked })}
      />
      {label}
    </label>
  );

  return (
    <main class="pane">
      <form
        class="new-job"
        onKeyDown={({ key, ctrlKey, metaKey }) => key === 'Enter' && (ctrlKey || metaKey) && start()}
        onSubmit={(event) => {
          event.preventDefault();
          start();
        }}
      >
        <h2>New job</h2>
        <Tabs
          label="Start from"
          names={['prompt', 'plan', 'topic'] as const}
          current={form.source}
          onPick={(source) => change({ source })}
        />
        {isPrompt ? (
          <MentionBox
            project={project.path}
            label="Prompt"
            placeholder="What should the agent do? @ picks a file."
            rows={8}
            value={form.prompt}
            mentions={mentions}
            onInput={(prompt) => change({ prompt })}
          />
        ) : (
          field(
            form.source === 'plan' ? 'Plan file' : 'Topic file',
            'file',
            (form.source === 'plan' && plans[0]) || `${form.source}.md`,
            'plans',
          )
        )}
        <datalist id="plans">
          {plans.map((path) => (
            <option key={path} value={path} />
          ))}
        </datalist>
        <datalist id="efforts">
          {['low', 'medium', 'high'].map((level) => (
            <option key={level} value={level} />
          ))}
        </datalist>
        <div class="fields">
          {form.source !== 'topic' && (
            <>
              <label>
                Agent
                <select value={form.agent} onChange={({ currentTarget }) => change({ agent: currentTarget.value })}>
                  <option value="">From your settings</option>
                  {agents.map(({ name, isInstalled }) => (
                    <option key={name} value={name}>
                      {isInstalled ? name : `${name} (not installed)`}
                    </option>
                  ))}
                </select>
              </label>
              {field('Model', 'model', "The agent's own")}
            </>
          )}
          {field('Effort', 'effort', 'Default', 'efforts')}
          {field('Budget in dollars', 'budget', 'No limit')}
          {(isPrompt ? form.loops : form.source === 'plan') &&
            field('Iteration cap', 'cap', isPrompt ? '20' : 'Automatic')}
        </div>
        <div class="row wrap">
          {isPrompt && toggle('Loop, rather than one shot', 'loops')}
          {form.source !== 'topic' && toggle('Keep context', 'keepContext')}
          {isPrompt && toggle('Keep a task list', 'keepTasks')}
        </div>
        <Alert text={error} />
        <div class="row">
          <button type="submit" class="primary" disabled={!canStart}>
            {isBusy ? 'Starting…' : 'Start'}
          </button>
          <span class="quiet grow">Ctrl+Enter</span>
          <button type="button" onClick={saveDefaults}>
            {isSaved ? 'Saved' : 'Save as defaults'}
          </button>
        </div>
      </form>
    </main>
  );
}
