// The small pieces that every view is made of.

import Anser from 'anser';
import MarkdownIt from 'markdown-it';
import type { ComponentChildren, ComponentProps, VNode } from 'preact';
import { useContext, useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import type { Log } from '../server/logs.js';
import type { Standing, TaskRow } from '../server/parts.js';
import type { Tone } from '../server/timeline.js';
import { useAction, useFetched, type Where } from './client.js';
import { useDraft } from './drafts.js';
import { JobContext, useJob } from './live-job.js';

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

/** What a model has written. */
export function Markdown({ text }: { text: string }): VNode {
  const html = useMemo(() => ({ __html: markdown.render(text) }), [text]);
  return <div class="markdown" dangerouslySetInnerHTML={html} />;
}

/** A line as the terminal prints it, but for its code spans. Markdown would turn `__init__.py` into a bold "init". */
export const Text = ({ text }: { text: string }): VNode => (
  <span>{text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part))}</span>
);

const TONES: Partial<Record<Tone, (Standing | TaskRow['state'] | 'broken')[]>> = {
  live: ['running', 'working'],
  warn: ['waiting', 'paused', 'parked', 'unverified', 'unfinished', 'needs an answer'],
  good: ['done', 'verified', 'approved', 'merged'],
  bad: ['stopped', 'crashed', 'broken', 'failed', 'set aside'],
};

export function Badge({ text, tone }: { text: string; tone?: Tone }): VNode {
  const [usual = 'quiet'] = Object.entries(TONES).find(([, words]) => words.includes(text as Standing)) ?? [];
  return <span class={`badge ${tone ?? usual}`}>{text}</span>;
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
        <Button key={name} aria-pressed={name === current} onClick={() => onPick(name)}>
          {name}
        </Button>
      ))}
    </nav>
  );
}

export const Button = (props: ComponentProps<'button'>): VNode => <button type="button" {...props} />;

export const compact = (count: number): string =>
  new Intl.NumberFormat('en', { notation: 'compact', maximumFractionDigits: 1 }).format(count);

interface Props {
  /** With no label, there is only the button. */
  label?: string;
  /** Tells the drafts of two fields with the same label apart. */
  about?: string;
  initial?: string;
  isOptional?: boolean;
  button: string;
  onSend(text: string): Promise<unknown>;
}

/** A button, with a field for a line of text that is kept until it has been sent. */
export function Ask({ label, about = '', initial, isOptional, button, onSend }: Props): VNode {
  const [text, setText] = useDraft([useContext(JobContext)?.where.job, label, about].join(' '), initial);
  const { error, isBusy, act } = useAction();
  const submit = (event: Event): void => {
    event.preventDefault();
    void act(() => onSend(text).then(() => label && setText(null)));
  };
  return (
    <form class="ask" onSubmit={submit}>
      {label && (
        <input
          aria-label={label}
          placeholder={label}
          value={text}
          readOnly={isBusy}
          onInput={(e) => setText(e.currentTarget.value)}
        />
      )}
      <button type="submit" class="primary" disabled={isBusy || (Boolean(label) && !isOptional && text.trim() === '')}>
        {button}
      </button>
      <Alert text={error} />
    </form>
  );
}

/** A terminal's text, in its colours. */
const coloured = (text: string): VNode[] =>
  Anser.ansiToJson(text, { use_classes: true, remove_empty: true }).map(({ content, fg, decorations }, index) => (
    <span key={index} class={[fg?.replace('bright-', ''), ...decorations.map((name) => `ansi-${name}`)].join(' ')}>
      {content}
    </span>
  ));

/** Shows `before` and then `text`, scrolled to the start of `text`. */
export function Pre({ before = '', text }: { before?: string; text: string }): VNode {
  const start = useRef<HTMLSpanElement>(null);
  useLayoutEffect(() => start.current?.parentElement?.scrollTo(0, before ? start.current.offsetTop : 0), [before]);
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the text scrolls, so the keyboard must reach it.
    <pre tabIndex={0}>
      {coloured(before)}
      <span ref={start}>{coloured(text)}</span>
    </pre>
  );
}

/** `of` names a `turn`, for its prompt, or a `log`. */
export function LogText({ of }: { of: Where }): VNode {
  const { value: [before, text] = ['', 'Loading…'], error } = useFetched<Log>('log', { ...useJob().where, ...of });
  return <Pre before={before} text={error ?? (before || text ? text : 'No output.')} />;
}

interface FoldProps {
  label: ComponentChildren;
  kind?: string;
  isOpen?: boolean;
  children: ComponentChildren;
}

/** Its children are drawn, and so fetched, only while it is open. */
export function Fold({ label, kind = 'fold', isOpen = false, children }: FoldProps): VNode {
  const [isShown, setShown] = useState(isOpen);
  return (
    <details class={kind} open={isShown} onToggle={({ currentTarget }) => setShown(currentTarget.open)}>
      <summary>{label}</summary>
      {isShown && children}
    </details>
  );
}
