/** What a task or a phase needs from a person. */
export interface Question {
  /** Counts through the whole job, so a question keeps its number when others are answered. */
  number: number;
  phase: string;
  /** Missing when the whole phase waits. */
  task?: string;
  /** Missing for a task that only a person can do. */
  text?: string;
}
