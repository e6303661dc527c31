import type { JobEvent } from '../journal/events.js';

/** A line of a journal, with the fields that only earlier formats wrote. */
export type StoredEvent = JobEvent & {
  testDefinition?: string;
  /** The files that a turn or a step left uncommitted, each with a hash of its content. */
  uncommitted?: Record<string, string>;
};

/**
 * Gives a stored event today's shape. Journals are append-only and travel between machines, so one journal can mix
 * formats, and every line passes through here whenever it is read. An event of today's shape must come out unchanged.
 */
export function upgradeEvent({ testDefinition, uncommitted, ...event }: StoredEvent): JobEvent {
  return event;
}
