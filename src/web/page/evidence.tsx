// What speaks for and against a part's work: where to look, the plan's requirements, and the proof's claims.

import type { VNode } from 'preact';
import type { Pointer } from '../../job/journal/pointer.js';
import type { Part } from '../server/parts.js';
import { addressOf } from './client.js';
import { useJob } from './live-job.js';
import { Fold, LogText, Pre } from './output.js';
import { Badge, Markdown } from './parts.js';

const VERDICTS = {
  tested: { text: 'tested', tone: 'good' },
  read: { text: 'only read', tone: 'warn' },
  'not-met': { text: 'not met', tone: 'bad' },
} as const;

export function WhereToLook({ pointers }: { pointers: Pointer[] }): VNode | null {
  const { where } = useJob();
  if (pointers.length === 0) return null;
  const items = pointers.map(({ phase, file, line, code, text }, index) => {
    const place = file && (line ? `${file}:${line}` : file);
    return (
      <li key={index}>
        <a href={addressOf({ ...where, phase, ...(place && { place }), ...(code && { code }) })}>{place ?? phase}</a>{' '}
        {text}
      </li>
    );
  });
  return (
    <section class="card needs" aria-label="Where to look">
      <h3>Where to look</h3>
      <ul>{items}</ul>
    </section>
  );
}

export function Requirements({ part: { name: phase, title, requirements } }: { part: Part }): VNode | null {
  const { where } = useJob();
  const links = (key: 'test' | 'place', targets: string[]): VNode[] =>
    targets.map((target) => (
      <a key={target} href={addressOf({ ...where, phase, [key]: target })}>
        {target}
      </a>
    ));
  const rows = requirements.map(({ verdict, quote, why, tests, files, code, command, failingTests, log }, index) => (
    <li key={index}>
      <Badge {...VERDICTS[verdict]} />
      <div>
        <Markdown inline text={quote} />
        {why && <p class={VERDICTS[verdict].tone}>{why}</p>}
        <p class="places">
          {failingTests.length === 0 && (tests.length > 0 ? links('test', tests) : links('place', files))}
          {command && <code>{command}</code>}
          {links('place', code)}
        </p>
        {failingTests.map(({ path, text }) => (
          <Fold key={path} label={`The failing test, ${path}`} isOpen>
            <Pre text={text} />
          </Fold>
        ))}
        {log && (
          <Fold label="Output of the failing test">
            <LogText of={{ log }} />
          </Fold>
        )}
      </div>
    </li>
  ));
  return rows.length === 0 ? null : (
    <ul class="requirements" aria-label={`Requirements of ${title}`}>
      {rows}
    </ul>
  );
}

export function Claims({ part: { claims, proof } }: { part: Part }): VNode {
  return (
    <div class="claims">
      {proof?.commit && <p class="quiet">Commit {proof.commit.slice(0, 7)}</p>}
      {claims.map(({ text, tone }) => (
        <p key={text} class={tone}>
          {text}
        </p>
      ))}
      {proof?.testDiff && (
        <Fold label="What was done to the old tests">
          <Pre text={proof.testDiff} />
        </Fold>
      )}
      {proof?.agentsReason && <p>The agent's reason: {proof.agentsReason}</p>}
    </div>
  );
}
