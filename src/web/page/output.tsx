import Anser from 'anser';
import type { ComponentChildren, VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Log } from '../server/logs.js';
import { useFetched, type Where } from './client.js';
import { useJob } from './live-job.js';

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
