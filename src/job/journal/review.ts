// What the reviews of a phase have said and ralphss has checked, as the journal keeps it. Paths start at the top of the checkout.

export interface Requirement {
  /** Counts from 1 within the phase. 0 is the plan's text outside the phases. */
  task: number;
  /** The plan's own words. */
  quote: string;
  /** `read` is only the reviewer's opinion. For the other two verdicts, ralphss has run the tests. */
  verdict: 'tested' | 'read' | 'not-met';
  why?: string;
  /** The ids of the tests that show the requirement. */
  tests: string[];
  /** As in `price.js:2`. */
  code: string[];
  /** The test files that the reviewer wrote for the requirement. */
  files: string[];
  /** Runs the requirement's tests, which the gate and the whole suite may not include. */
  command?: string;
  /** The tests no longer pass under those names, so a review must check the requirement again. */
  isLapsed?: true;
  /** The builder has moved the test since this reviewed commit, so `files` compile only with that commit's tests. */
  movedSince?: string;
  /** The command's output while it fails, relative to the job directory. */
  log?: string;
}

export interface Review {
  /** The commit that the last round reviewed. */
  commit?: string;
  requirements: Requirement[];
  /** Old tests, or folders of them, that the plan says to change, each with the plan's words. */
  changedTests: { file: string; quote: string }[];
  notes: string[];
  /** The texts of the tasks that the review covers. */
  tasks: string[];
  /** A hash of each file's change as it was reviewed, which a rebase leaves the same. */
  seen: Record<string, string>;
  /**
   * The reviewer's test files, until they pass and are committed. These copies are run, so the builder cannot weaken
   * them.
   */
  sealed: Record<string, string>;
}

/** A reviewer's final message and the files that it names, before any check. */
export interface ReviewAnswer {
  commit: string;
  text: string;
  files: Record<string, string>;
}

export const REVIEW_STEP = 'review';
/** Begins the text of the task that is parked when a builder disputes a review. */
export const DISPUTE = "Settle the review's objection:";

export const NO_REVIEW: Review = { requirements: [], changedTests: [], notes: [], tasks: [], seen: {}, sealed: {} };

export const unmetIn = (review: Pick<Review, 'requirements'> | undefined): Requirement[] =>
  review?.requirements.filter(({ verdict }) => verdict === 'not-met') ?? [];

/**
 * The sealed files of one requirement. Another requirement's test that does not compile must not make this one fail.
 */
export const sealedFor = (sealed: Review['sealed'], { files }: Pick<Requirement, 'files'>): Map<string, string> =>
  new Map(Object.entries(sealed).filter(([path]) => files.includes(path)));

export const fileOf = (place: string): string => place.replace(/:[\d\s,:–-]+$/, '');
