// Apart from claim.ts, because the page uses it too.
const STATUS_LINE =
  /^(```\w*\n)?-{3}(END_)?(RALPH|LOOP)_STATUS-{3} *$(\n``` *$)?|^(STATUS|EXIT_SIGNAL|SUMMARY|QUESTION|DECISION|LEFT):.*$|(?<=^(?:STATUS|EXIT_SIGNAL|SUMMARY|QUESTION|DECISION|LEFT|NOTE):.*\n)NOTE:.*$/gm;

/** The receipt shows what holds of it. */
const REVIEW_BLOCK = /^```json\s*\{\s*"requirements".*/ms;

export function withoutStatusBlock(text: string): string {
  return text.replace(STATUS_LINE, '').replace(REVIEW_BLOCK, '');
}
