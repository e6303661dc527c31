import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { traitsOf } from '../../job/kinds.js';
import type { JobDetail, Point } from '../server/feed.js';
import { Badge, clockTime, compact, Empty, Markdown, Tabs } from './parts.js';

function Chart({ points }: { points: Point[] }): VNode | null {
  const [first, last] = [points[0], points.at(-1)];
  if (!first || !last || points.length < 2) return null;
  const line = (value: (point: Point) => number): string => {
    const top = Math.max(...points.map(value)) || 1;
    return points
      .map(
        (point) =>
          `${((point.time - first.time) / (last.time - first.time || 1)) * 300},${78 - (value(point) / top) * 74}`,
      )
      .join(' ');
  };
  const hasCost = last.cost > 0;
  return (
    <figure class="chart">
      <svg viewBox="0 0 300 80" preserveAspectRatio="none" role="img" aria-label="Tasks done and spend over time">
        <polyline class="spend" points={line((point) => (hasCost ? point.cost : point.tokens))} />
        <polyline class="tasks" points={line(({ done }) => done)} />
      </svg>
      <figcaption>
        <span class="good">● {last.done} done</span>
        <span class="live">
          ●{' '}
          {hasCost ? `$${last.cost.toFixed(2)}` : last.tokens > 0 ? `${compact(last.tokens)} tokens` : 'spend unknown'}
        </span>
        <span class="quiet">
          {clockTime(first.time)} to {clockTime(last.time)}
        </span>
      </figcaption>
    </figure>
  );
}

/** The phases, their gates and their live checklists. */
export function Progress({ detail }: { detail: JobDetail }): VNode {
  const [form, setForm] = useState<'Rendered' | 'Raw'>('Rendered');
  const { checklists, phases, attention, kind } = detail;
  return (
    <aside class="pane progress" aria-label="Tasks">
      <Chart points={detail.chart} />
      {checklists.length > 0 && (
        <Tabs
          label="Checklist view"
          names={['Rendered', 'Raw'] as const}
          current={form}
          onPick={(name) => setForm(name)}
        />
      )}
      {checklists.length === 0 && traitsOf({ kind }).writes && (
        <Empty title="No checklist">A prompt job has one if you ask it to keep a task list.</Empty>
      )}
      {checklists.map(({ name, text, tasks, gate }) => {
        const phase = phases.find((known) => known.name === name);
        return (
          <section key={name}>
            <h3>
              {phase?.title ?? name} {phase && <Badge text={phase.status} />}
            </h3>
            {form === 'Raw' ? (
              <pre>{text}</pre>
            ) : (
              <ul class="checklist">
                {tasks.map((task, index) => (
                  <li key={index} class={task.done ? 'done' : ''}>
                    <span role="img" aria-label={task.done ? 'done' : 'open'}>
                      {task.done ? '✓' : '○'}
                    </span>
                    <Markdown inline text={task.text} />
                  </li>
                ))}
              </ul>
            )}
            {phase && (
              <pre class={`gate ${phase.gate ? (phase.gate.passed ? 'good' : 'bad') : ''}`}>
                {gate.join('\n') || 'No check: it can only end unverified.'}
              </pre>
            )}
          </section>
        );
      })}
      {attention.map(({ heading, items }) => (
        <section key={heading}>
          <h3>{heading}</h3>
          <ul>
            {items.map((item) => (
              <li key={item}>{item}</li>
            ))}
          </ul>
        </section>
      ))}
    </aside>
  );
}

export function Thread({ detail: { synthesis, rounds } }: { detail: JobDetail }): VNode {
  return (
    <div class="pane">
      {synthesis && (
        <article class="turn synthesis" aria-label="Synthesis">
          <Markdown text={synthesis} />
        </article>
      )}
      {rounds.map(({ name, title, agent, text }) => (
        <article key={name} class="turn">
          <header>
            <strong>{title}</strong>
            <span class="quiet">{agent}</span>
          </header>
          {text ? <Markdown text={text} /> : <p class="quiet">Has not spoken yet.</p>}
        </article>
      ))}
    </div>
  );
}
