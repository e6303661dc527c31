import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { ChartPoint } from '../server/feed.js';
import { useJob } from './live-job.js';
import { Checklist } from './part-view.js';
import { Badge, compact, Pre, Tabs } from './parts.js';

export function Chart(): VNode | null {
  const { chart, cost, spend, tasks } = useJob().job;
  if (chart.length < 2) return null;
  const line = (key: keyof ChartPoint): string => {
    const top = Math.max(...chart.map((point) => point[key])) || 1;
    return chart
      .map((point, index) => `${(index / (chart.length - 1)) * 300},${78 - (point[key] / top) * 74}`)
      .join(' ');
  };
  return (
    <figure class="chart">
      <svg viewBox="0 0 300 80" preserveAspectRatio="none" role="img" aria-label="Tasks done and spend over the turns">
        <polyline class="live" points={line(spend.cost ? 'cost' : 'tokens')} stroke-dasharray="4 3" />
        <polyline class="good" points={line('done')} />
      </svg>
      <figcaption>
        <span class="good">● {tasks.done} done</span>{' '}
        <span class="live">● {spend.cost || !spend.tokens ? cost : `${compact(spend.tokens)} tokens`}</span> over the
        turns
      </figcaption>
    </figure>
  );
}

/** The parts, their gates and their live checklists. */
export function Progress(): VNode {
  const [form, setForm] = useState('Rendered');
  const { parts } = useJob().job;
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the pane scrolls, so the keyboard must reach it.
    <section class="pane progress" aria-label="Tasks" tabIndex={0}>
      <Chart />
      {parts.some(({ checklist }) => checklist) && (
        <Tabs label="Checklist view" names={['Rendered', 'Raw']} current={form} onPick={setForm} />
      )}
      {parts.map((part) => (
        <div key={part.name} class="stack">
          <h3>
            {part.title} <Badge text={part.standing} />
          </h3>
          {form === 'Raw' ? <Pre text={part.checklist ?? ''} /> : <Checklist part={part} />}
          {part.tasks.length === 0 && <p class="quiet">It has no list of tasks.</p>}
          {part.gate.length > 0 && <Pre text={part.gate.join('\n')} />}
        </div>
      ))}
    </section>
  );
}
