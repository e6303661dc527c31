import type { VNode } from 'preact';
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { call } from './client.js';
import type { Mentions } from './mentions.js';

interface Props {
  project: string;
  label: string;
  placeholder: string;
  rows: number;
  value: string;
  mentions: Mentions;
  onInput(value: string): void;
  /** Keys that the file picker has no use for. */
  onKey?(event: KeyboardEvent): void;
}

/** A text box in which `@` opens a fuzzy file picker. */
export function MentionBox({ project, label, placeholder, rows, value, mentions, onInput, onKey }: Props): VNode {
  const box = useRef<HTMLTextAreaElement>(null);
  const caret = useRef<number | undefined>(undefined);
  const [query, setQuery] = useState<string>();
  const [files, setFiles] = useState<string[]>([]);
  const [active, setActive] = useState(0);
  const shown = query === undefined ? [] : files;

  useEffect(() => {
    let isCurrent = true;
    const show = (found: string[]): void => {
      if (!isCurrent) return;
      setFiles(found);
      setActive(0);
    };
    if (query === undefined) show([]);
    else call<string[]>('GET', 'files', { project, q: query }).then(show, () => show([]));
    return () => {
      isCurrent = false;
    };
  }, [project, query]);

  useLayoutEffect(() => {
    if (caret.current !== undefined) box.current?.setSelectionRange(caret.current, caret.current);
    caret.current = undefined;
  }, [value]);

  const pick = (path: string): void => {
    const at = box.current?.selectionStart ?? value.length;
    const before = value.slice(0, at).replace(/@[^\s@]*$/, () => `${mentions.labelFor(path)} `);
    caret.current = before.length;
    onInput(before + value.slice(at));
    setQuery(undefined);
  };

  const onKeyDown = (event: KeyboardEvent): void => {
    const step = { ArrowDown: 1, ArrowUp: shown.length - 1 }[event.key];
    // Enter also ends a word in an input method, and must not send it.
    if (event.isComposing) return;
    if (
      shown.length === 0 ||
      event.ctrlKey ||
      event.metaKey ||
      (step === undefined && !['Enter', 'Tab', 'Escape'].includes(event.key))
    ) {
      onKey?.(event);
      return;
    }
    event.preventDefault();
    if (step !== undefined) setActive((active + step) % shown.length);
    else if (event.key === 'Escape') setQuery(undefined);
    else pick(shown[active] as string);
  };

  return (
    <div class="mention-box">
      <textarea
        ref={box}
        aria-label={label}
        placeholder={placeholder}
        rows={rows}
        value={value}
        onKeyDown={onKeyDown}
        onBlur={() => setQuery(undefined)}
        onInput={({ currentTarget }) => {
          onInput(currentTarget.value);
          setQuery(/(?:^|\s)@([^\s@]*)$/.exec(currentTarget.value.slice(0, currentTarget.selectionStart))?.[1]);
        }}
      />
      {shown.length > 0 && (
        <div class="picker" role="listbox" aria-label="Files">
          {shown.map((path, index) => (
            <div
              key={path}
              role="option"
              tabIndex={-1}
              aria-selected={index === active}
              onMouseDown={(event) => {
                event.preventDefault();
                pick(path);
              }}
            >
              {path}
            </div>
          ))}
        </div>
      )}
    </div>
  );
}
