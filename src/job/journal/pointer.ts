/** In the order of the report. */
export const POINTER_KINDS = [
  'undone',
  'review-note',
  'stub',
  'silenced',
  'missing-file',
  'dependency',
  'migration',
  'permissions',
  'read',
] as const;

export interface Pointer {
  kind: (typeof POINTER_KINDS)[number];
  phase: string;
  text: string;
  /** The path from the top of the checkout. */
  file?: string;
  line?: number;
  /** The line of code, trimmed. The pointer is settled when its file no longer has this line. */
  code?: string;
}
