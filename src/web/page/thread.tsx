import type { VNode } from 'preact';
import { goTo } from './client.js';
import { useDrafts } from './drafts.js';
import { useJob } from './live-job.js';
import { Button, Markdown } from './parts.js';

/** A discussion's rounds, under its synthesis. */
export function Thread(): VNode {
  const { where, job } = useJob();
  const drafts = useDrafts();
  const previewPlan = (): void => {
    drafts.edit({ source: 'plan', 'plan file': job.planFile ?? '', pasted: null });
    goTo({ project: where.project ?? '' });
  };
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the pane scrolls, so the keyboard must reach it.
    <section class="pane" aria-label="Discussion" tabIndex={0}>
      {job.synthesis && (
        <article class="card synthesis" aria-label="Synthesis">
          <Markdown text={job.synthesis} />
          {job.planFile && <Button onClick={previewPlan}>Run its plan</Button>}
        </article>
      )}
      <div class="halves">
        {job.rounds.map(({ name, title, agent, text, isSpeaking }) => (
          <article key={name} class="card">
            <strong>{title}</strong>
            <small>{agent}</small>
            <Markdown text={text ?? (isSpeaking ? `${agent} is speaking…` : 'Has not spoken yet.')} />
          </article>
        ))}
      </div>
    </section>
  );
}
