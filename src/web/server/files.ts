import fuzzysort from 'fuzzysort';
import { globSync } from 'tinyglobby';
import { NEVER_WALKED } from '../../system/files.js';
import { Git } from '../../system/git/git.js';
import { Repository } from '../../system/git/repository.js';
import { listFiles } from '../../system/git/status.js';

const LISTING_GOOD_FOR_MS = 5000;
const listings = new Map<string, { at: number; paths: string[] }>();

/** A project's files that fit what was typed after `@`, best first. */
export async function matchingFiles(root: string, query: string): Promise<string[]> {
  let listing = listings.get(root);
  if (!listing || Date.now() - listing.at > LISTING_GOOD_FOR_MS) {
    const paths = Repository.around(root)
      ? await listFiles(new Git(root))
      : globSync('**', { cwd: root, deep: 8, ignore: NEVER_WALKED, followSymbolicLinks: false });
    listing = { at: Date.now(), paths };
    listings.set(root, listing);
  }
  return query
    ? fuzzysort.go(query, listing.paths, { limit: 8, threshold: 0 }).map(({ target }) => target)
    : listing.paths.slice(0, 8);
}
