import MarkdownIt from 'markdown-it';
import type { ComponentChildren, ComponentProps, VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import type { Standing } from '../server/parts.js';
import type { TaskRow } from '../server/task-rows.js';
import type { Tone } from '../server/timeline.js';

// With HTML off, markdown-it escapes all text and refuses javascript: links. An image would call out to its host.
const markdown = new MarkdownIt({ html: false, breaks: true }).disable('image');

// A model's headings go below the page's own.
markdown.core.ruler.push('headings', ({ tokens }) => {
  for (const token of tokens) {
    if (token.type.startsWith('heading_')) token.tag = 'h3';
    // A wide table scrolls, so the keyboard must reach it.
    if (token.type === 'table_open') token.attrSet('tabindex', '0');
  }
});

export function Markdown({ text, inline, tone = '' }: { text: string; inline?: boolean; tone?: string }): VNode {
  const html = useMemo(
    () => ({ __html: inline ? markdown.renderInline(text) : markdown.render(text) }),
    [text, inline],
  );
  return inline ? (
    <span dangerouslySetInnerHTML={html} />
  ) : (
    <div class={`markdown ${tone}`} dangerouslySetInnerHTML={html} />
  );
}

const TONES: Partial<Record<Standing | TaskRow['state'] | 'broken', Tone>> = {
  running: 'live',
  working: 'live',
  waiting: 'warn',
  paused: 'warn',
  parked: 'warn',
  unverified: 'warn',
  unfinished: 'warn',
  'needs an answer': 'warn',
  done: 'good',
  verified: 'good',
  approved: 'good',
  merged: 'good',
  stopped: 'bad',
  crashed: 'bad',
  broken: 'bad',
  failed: 'bad',
  'set aside': 'bad',
};

export function Badge({ text, tone }: { text: string; tone?: Tone }): VNode {
  return <span class={`badge ${tone ?? TONES[text as Standing] ?? 'quiet'}`}>{text}</span>;
}

export function Alert({ text }: { text?: string }): VNode | null {
  return text ? (
    <p class="alert" role="alert">
      {text}
    </p>
  ) : null;
}

export function Empty({ title, children }: { title: string; children?: ComponentChildren }): VNode {
  return (
    <div class="empty">
      <h3>{title}</h3>
      <p>{children}</p>
    </div>
  );
}

interface TabsProps<Name> {
  label: string;
  names: readonly Name[];
  current: Name;
  onPick(name: Name): void;
}

export function Tabs<Name extends string>({ label, names, current, onPick }: TabsProps<Name>): VNode {
  return (
    <nav class="tabs" aria-label={label}>
      {names.map((name) => (
        <button key={name} type="button" aria-pressed={name === current} onClick={() => onPick(name)}>
          {name}
        </button>
      ))}
    </nav>
  );
}

export const Button = (props: ComponentProps<'button'>): VNode => <button type="button" {...props} />;

export const compact = (count: number): string =>
  new Intl.NumberFormat('en', { notation: 'compact', maximumFractionDigits: 1 }).format(count);
