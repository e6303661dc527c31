// This is separate from agent-status.ts because the web page imports it and cannot load Node's modules.
const STATUS_LINE =
  /^(```\w*\n)?-{3}(END_)?(RALPH|LOOP)_STATUS-{3} *$(\n``` *$)?|^(STATUS|EXIT_SIGNAL|SUMMARY|QUESTION|DECISION|LEFT):.*$|(?<=^(?:STATUS|EXIT_SIGNAL|SUMMARY|QUESTION|DECISION|LEFT|NOTE):.*\n)NOTE:.*$/gm;

/** A reviewer's JSON answer is hidden too, because the receipt shows the checked version. */
const REVIEW_BLOCK = /^```json\s*\{\s*"requirements".*/ms;

export function withoutStatusBlock(text: string): string {
  return text.replace(STATUS_LINE, '').replace(REVIEW_BLOCK, '');
}
