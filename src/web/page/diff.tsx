import hljs from 'highlight.js/lib/common';
import type { VNode } from 'preact';
import { useEffect, useMemo, useRef, useState } from 'preact/hooks';
import type { Changes } from '../server/changes.js';
import type { DiffFile, DiffLine } from '../server/patch.js';
import { addressOf, useFetched, type Where } from './client.js';
import { useJob } from './live-job.js';
import { Alert, Badge, Button, Fold } from './parts.js';

const SIGNS = { add: '+', del: '−', normal: '', hunk: '' };
const FIRST_SHOWN = { files: 12, lines: 300 };
const LONGEST_HIGHLIGHTED_LINE = 1000;

function Line({ line, language, isFocus }: { line: DiffLine; language: string; isFocus: boolean }): VNode {
  const isCode = line.kind !== 'hunk' && line.text.length < LONGEST_HIGHLIGHTED_LINE && hljs.getLanguage(language);
  // highlight.js escapes all of its input.
  const html = useMemo(() => isCode && hljs.highlight(line.text, { language }).value, [line.text]);
  return (
    <tr class={line.kind} aria-current={isFocus || undefined}>
      <td>{line.old}</td>
      <td>{line.new}</td>
      <td>{SIGNS[line.kind]}</td>
      {html ? <td dangerouslySetInnerHTML={{ __html: html }} /> : <td>{line.text}</td>}
    </tr>
  );
}

function File({ file, isOpen, focus }: { file: DiffFile; isOpen: boolean; focus?: number }): VNode {
  const { path, from, change, caption, added, removed, isTest, lines } = file;
  const [isWhole, setWhole] = useState(focus !== undefined);
  const label = (
    <>
      <code>{from ? `${from} → ${path}` : path}</code> <span class="good">+{added}</span>{' '}
      <span class="bad">−{removed}</span>{' '}
      <Badge text={isTest ? `${change} test` : change} tone={isTest && change !== 'new' ? 'warn' : 'quiet'} />
    </>
  );
  return (
    <Fold kind="file" label={label} isOpen={isOpen || focus !== undefined}>
      {caption && <p class="quiet">{caption}</p>}
      <table>
        {lines.slice(0, isWhole ? undefined : FIRST_SHOWN.lines).map((line, index) => (
          <Line key={index} line={line} language={path.split('.').at(-1) ?? ''} isFocus={index === focus} />
        ))}
      </table>
      {!isWhole && lines.length > FIRST_SHOWN.lines && (
        <Button onClick={() => setWhole(true)}>Show {lines.length - FIRST_SHOWN.lines} more lines</Button>
      )}
    </Fold>
  );
}

/** The changes of the turn, the phase or the task in `place`. */
export function Diff({ place }: { place: Where }): VNode {
  const { value, error } = useFetched<Changes>('diff', place, useJob().job.workVersion);
  const { files, focus, isFromCommits } = value ?? {};
  // A file that someone else changed between two of the commits is listed twice.
  const count = new Set(files?.filter(({ change }) => change !== 'as committed').map(({ path }) => path)).size;
  const section = useRef<HTMLElement>(null);
  const isSought = Boolean(place.place ?? place.test);
  useEffect(() => {
    const line = section.current?.querySelector('[aria-current]');
    if (line) line.scrollIntoView({ block: 'center' });
    else if (files && (isSought || place.task)) section.current?.scrollIntoView();
  }, [files && addressOf(place)]);
  return (
    <section ref={section} class="diff" aria-label="Changes">
      <h3>{files ? `${count || 'No'} changed file${count === 1 ? '' : 's'}` : 'Changes'}</h3>
      <Alert text={error} />
      {files && isSought && !focus && <p class="warn">No committed file has {place.place ?? place.test}.</p>}
      {isFromCommits && <p class="warn">This machine has no checkpoints of that work, so only commits are shown.</p>}
      {files?.map((file, index) => (
        <File
          key={`${index} ${file.path} ${addressOf(place)}`}
          file={file}
          isOpen={index < FIRST_SHOWN.files}
          focus={index === focus?.file ? focus.line : undefined}
        />
      ))}
    </section>
  );
}
