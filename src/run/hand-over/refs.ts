// The refs under which a job travels between machines.

import type { Listing, Remote } from '../../system/git/remote.js';

const JOBS = 'refs/ralphss/jobs/';

/** Turns a job's name into text that is valid in a ref's name. */
export const refKeyOf = (name: string): string => name.normalize('NFC').replace(/[^\p{L}\p{N}_-]+/gu, '-');

export const jobRef = (key: string): string => JOBS + key;

export const jobKeysIn = ({ refs }: Listing): string[] =>
  [...refs.keys()].flatMap((ref) => (ref.startsWith(JOBS) ? ref.slice(JOBS.length) : []));

/** The prefix of the refs that hold half-done work which a CI machine shelved. */
export const shelvedRefs = (key: string): string => `refs/ralphss/half-done/${key}/`;

/** The prefix of the refs in which runs publish what they have spent. */
export const spendRefs = (key: string): string => `refs/ralphss/spend/${key}/`;

/** The local ref that records the version of the job that this clone last pushed or pulled. */
export const syncedRef = ({ name }: Remote, key: string): string => `refs/ralphss/synced/${name}/${key}`;
