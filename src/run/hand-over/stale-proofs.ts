import { randomUUID } from 'node:crypto';
import type { Job } from '../../job/job.js';
import type { JobEvent } from '../../job/journal/events.js';
import { gateHashOf } from '../../job/phase-standing.js';
import { posixRelative } from '../../system/paths.js';
import type { PackedJob } from './packed-job.js';

interface Side {
  events: readonly JobEvent[];
  files: PackedJob['files'];
}

/** Reopens phases that one machine proved while the other machine changed their gates or checks. */
export function staleProofs(job: Job, joined: readonly JobEvent[], mine: Side, theirs: Side): JobEvent[] {
  const onlyIn = (side: Side, other: Side): JobEvent[] => {
    const shared = new Set(other.events.map(({ run }) => run));
    return side.events.filter(({ run }) => !shared.has(run));
  };
  const [own, other] = [onlyIn(mine, theirs), onlyIn(theirs, mine)];
  const unshared = new Set([...own, ...other].map(({ run }) => run));
  const reopened = job.phases.flatMap((phase) => {
    const end = joined.filter((event) => event.type === 'phase-end').findLast((event) => event.phase === phase.name);
    const [here, there] = [mine, theirs].map(({ files }) => files.get(posixRelative(job.dir, phase.gate))?.bytes);
    const isStale = end?.result === 'verified' && unshared.has(end.run) && end.gateHash !== gateHashOf(phase);
    return isStale && here && there && !here.equals(there) ? phase.name : [];
  });
  // This machine's runs come last in the journal, where they would look like a proof of the new checks.
  const hasNewChecks =
    own.some(({ type }) => type === 'run-end') &&
    other.some((event) => event.type === 'plan-updated' && event.hasNewChecks);
  if (reopened.length === 0 && !hasNewChecks) return [];
  const [run, time] = [randomUUID(), new Date().toISOString()];
  const changes = ['A gate or a check was changed on one machine while another proved the old one.'];
  return [{ type: 'plan-updated', id: run, reopened, moves: [], changes, hasNewChecks, time, run }];
}
