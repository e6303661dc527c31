import { clip, printable } from '../system/text.js';

/** Matches a test runner's statement that a test failed. */
const VERDICT =
  /^\s*(not ok\b(?!.*# (TODO|SKIP))|(--- )?FAIL(ED|URE)?\b|E {3}|[✗✖×✕] |● (?!Console$)|\d+\) \S|_{3,} .* _{3,}$|panic:|failures:)|\.\.\. FAILED$/;
/** Matches error messages, which passing tests may log too. */
const ERROR = /^\s*(ERROR\b|Traceback )|\b(\w*Error|error( TS\d+|\[\w+\])?|Exception):|panicked at/;
/** Matches a compiler's `file:line:column:` prefix, which warnings have too. */
const PLACE = /^\S+:\d+:\d+: /;
/** Matches a passing test, whose name may contain any of the words above. */
const PASS = /^\s*(ok\b|[✓✔√] |(--- )?PASS\b|# Subtest)|\b(PASSED|ok)\s*(\[.*\])?$/;
const LINES = { whole: 80, before: 2, after: 20, failures: 90, end: 15 };

const showsFailure = (line: string, sign: RegExp): boolean =>
  sign.test(line) && (!PASS.test(line) || /^\s*not ok\b/.test(line));

/** Cuts long output down to what an agent needs: the first failures, and the closing lines. */
export function failingPart(output: string): string {
  const lines = printable(output)
    .trimEnd()
    .split('\n')
    .map((line) => clip(line, 400));
  if (lines.length <= LINES.whole) return lines.join('\n');
  const kept = new Set<number>();
  // The surest patterns go first, so that weaker matches cannot use up the line limit.
  for (const sign of [VERDICT, ERROR, PLACE])
    for (const [at, line] of lines.entries()) {
      if (kept.size >= LINES.failures) break;
      if (!showsFailure(line, sign)) continue;
      for (let near = Math.max(0, at - LINES.before); near <= at; near++) kept.add(near);
      for (let near = at + 1; near <= at + LINES.after && !PASS.test(lines[near] ?? 'ok'); near++) kept.add(near);
    }
  const end = lines.length - Math.max(LINES.end, LINES.whole - kept.size * 4);
  const isKept = (at: number): boolean => at >= end || kept.has(at);
  return lines.flatMap((line, at) => (isKept(at) ? line : at === 0 || isKept(at - 1) ? '[...]' : [])).join('\n');
}

/** The index of the first line with the surest sign of a failure, or -1 if no line has a sign. */
export function firstFailingLine(lines: readonly string[]): number {
  const plain = lines.map((line) => printable(clip(line, 400)));
  const found = [VERDICT, ERROR, PLACE].map((sign) => plain.findIndex((line) => showsFailure(line, sign)));
  return found.find((at) => at !== -1) ?? -1;
}
