import type { VNode } from 'preact';
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { call, useLoaded } from './client.js';
import { useDraft, useDrafts } from './drafts.js';
import { Mentions } from './mentions.js';

interface MentionDraft {
  text: string;
  /** The text with the whole path of each file that was picked. */
  expanded: string;
  setText(text: string | null): void;
  labelFor(path: string): string;
}

/** A draft, and beside it a second draft that has the paths of the files that were picked. */
export function useMentionDraft(key: string, initial = ''): MentionDraft {
  const [text, setText] = useDraft(key, initial);
  const [paths, setPaths] = useDraft(`files of ${key}`, '[]');
  const mentions = new Mentions(new Map(JSON.parse(paths)));
  const labelFor = (path: string): string => {
    const label = mentions.labelFor(path);
    setPaths(JSON.stringify([...mentions.paths]));
    return label;
  };
  const change = (changed: string | null): void => {
    if (!changed) setPaths(null);
    setText(changed);
  };
  return { text, expanded: mentions.expand(text), setText: change, labelFor };
}

interface Props {
  label: string;
  placeholder: string;
  rows: number;
  draft: MentionDraft;
  /** Gets the keys that the file picker has no use for. */
  onKey?(event: KeyboardEvent): void;
}

/** A text box in which `@` opens a fuzzy file picker. */
export function MentionBox({ label, placeholder, rows, draft, onKey }: Props): VNode {
  const { text: value, setText: onInput } = draft;
  const { project } = useDrafts();
  const box = useRef<HTMLTextAreaElement>(null);
  const caret = useRef<number | undefined>(undefined);
  const [query, setQuery] = useState<string>();
  const [active, setActive] = useState(0);
  const search = async (): Promise<string[]> =>
    query === undefined ? [] : call('GET', 'files', { project, q: query });
  const shown = useLoaded(search, String(query === undefined), query).value ?? [];
  useEffect(() => setActive(0), [query]);

  useLayoutEffect(() => {
    if (caret.current !== undefined) box.current?.setSelectionRange(caret.current, caret.current);
    caret.current = undefined;
  }, [value]);

  const pick = (path: string, event: Event): void => {
    // The box keeps the focus.
    event.preventDefault();
    const at = box.current?.selectionStart ?? value.length;
    const before = value.slice(0, at).replace(/@[^\s@]*$/, () => `${draft.labelFor(path)} `);
    caret.current = before.length;
    onInput(before + value.slice(at));
    setQuery(undefined);
  };

  const onKeyDown = (event: KeyboardEvent): void => {
    const step = { ArrowDown: 1, ArrowUp: shown.length - 1 }[event.key];
    // Enter also ends a word in an input method, and must not send it.
    if (event.isComposing) return;
    const isForPicker = step !== undefined || ['Enter', 'Tab', 'Escape'].includes(event.key);
    const isTaken = isForPicker && shown.length > 0 && !event.ctrlKey && !event.metaKey;
    if (isTaken) event.preventDefault();
    if (!isTaken) onKey?.(event);
    else if (step !== undefined) setActive((active + step) % shown.length);
    else if (event.key === 'Escape') setQuery(undefined);
    else pick(shown[active] as string, event);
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
              onMouseDown={(event) => pick(path, event)}
            >
              {path}
            </div>
          ))}
        </div>
      )}
    </div>
  );
}
