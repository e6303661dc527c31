import type { JobEvent } from '../journal/events.js';
import { proofUpgrader } from './proof.js';

/** A line of a journal, with the fields that only earlier formats wrote. */
export type StoredEvent = JobEvent & {
  testDefinition?: string;
  /** The files that a turn or a step left uncommitted, each with a hash of its content. */
  uncommitted?: Record<string, string>;
};

/**
 * Gives the events of one journal today's shape. Journals are append-only and travel between machines, so one journal can mix
 * formats, and every line passes through here whenever it is read. An event of today's shape must come out unchanged.
 */
export function eventUpgrader(): (event: StoredEvent) => JobEvent[] {
  const upgradeProof = proofUpgrader();
  return (event) => {
    delete event.testDefinition;
    delete event.uncommitted;
    return upgradeProof(event);
  };
}
