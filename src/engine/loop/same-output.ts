import { tmpdir } from 'node:os';

/** Patterns for times, ids and temporary paths, which differ between two runs that fail in the same way. */
const NOISE: RegExp[] = [
  /(?:\/private)?\/(?:tmp|var\/folders|var\/tmp)\/\S*|\btmp[._-]?\w{6,}/g,
  /\b\d{4}-\d\d-\d\d(?:[T ]\d\d[:_]\d\d[:_]\d\d(?:[.,_]\d+)?Z?)?/g,
  /\b\d{1,2}:\d\d(?::\d\d)?(?:[.,]\d+)?\b/g,
  /\b\d+(?:\.\d+)? ?(?:[nµum]?s|secs?|seconds?|milliseconds?|m|mins?|minutes?)(?![a-z])/g,
  /\b(?:duration(?:_ms)?|elapsed|time|took|pid|seed)[:= ]+\d+(?:\.\d+)?|\(node:\d+\)/gi,
  /\b\d{10,19}(?:\.\d+)?\b|\b0x[0-9a-f]{6,}\b/gi,
];

function essence(output: string): string {
  const plain = NOISE.reduce((text, noise) => text.replace(noise, '#'), output.replaceAll(`${tmpdir()}/`, '/tmp/'));
  // The lines are sorted, because parallel tests and the two output streams interleave differently each time.
  return plain
    .replace(/[ \t]+/g, ' ')
    .split('\n')
    .sort()
    .join('\n');
}

export function sameOutput(a: string, b: string): boolean {
  return essence(a) === essence(b);
}
