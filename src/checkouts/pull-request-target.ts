// Which repository a pull request goes to, and how that repository names the pushed branch.

import { object, parseJsonObject, text } from '../agents/json.js';
import { expandedOriginOf } from '../system/git/branches.js';
import type { Repository } from '../system/git/repository.js';
import { capture } from '../system/process/process.js';
import { findProgram } from '../system/process/shell.js';
import type { Gh } from './gh.js';

export interface Hosted {
  host: string;
  owner: string;
  name: string;
}

export interface Target {
  /** For `--repo`. Missing if origin's address names no repository, which leaves the choice to gh. */
  repo?: string;
  /** The owner of origin, if the pull request goes to someone else's repository. */
  forkOwner?: string;
}

const fullName = ({ host, owner, name }: Hosted): string => `${host}/${owner}/${name}`;
export const isSameName = (a: string, b: string): boolean => a.toLowerCase() === b.toLowerCase();

/** Reads `SCHEME://HOST/OWNER/NAME` and `HOST:OWNER/NAME`, with or without a user, a port or `.git`. */
function parseAddress(address: string): Hosted | undefined {
  const url = address.includes('://') ? address : address.replace(/^([^/:]+):\/?/, 'ssh://$1/');
  if (!URL.canParse(url)) return undefined;
  const { hostname, pathname } = new URL(url);
  const [, owner, name] = /^\/([^/]+)\/([^/]+?)(?:\.git)?\/?$/.exec(pathname) ?? [];
  return hostname && owner && name ? { host: hostname.toLowerCase(), owner, name } : undefined;
}

/** Resolves an ssh alias, which people with two GitHub accounts often use. `ssh -G` only prints the configuration. */
async function hostBehind(alias: string, cwd: string): Promise<string> {
  if (!findProgram('ssh') || alias.startsWith('-')) return alias;
  const { stdout } = await capture({ command: 'ssh', args: ['-G', alias], cwd, timeoutMs: 10_000 });
  return /^hostname (\S+)/m.exec(stdout)?.[1] ?? alias;
}

export async function hostedOrigin(repository: Repository, cwd: string): Promise<Hosted | undefined> {
  const address = (await expandedOriginOf(repository)) ?? '';
  const origin = parseAddress(address);
  if (!origin) return undefined;
  const isSsh = !/^(https?|git):\/\//.test(address);
  const host = isSsh && origin.host !== 'github.com' ? await hostBehind(origin.host, cwd) : origin.host;
  return { ...origin, host: host.replace(/^(ssh|www)\.(?=github\.com$)/, '') };
}

/** Asks GitHub for a repository's present name and the repository that it was forked from. The default is gh's own. */
async function view(gh: Gh, repo: string | undefined): Promise<(Hosted & { parent: string }) | undefined> {
  const { stdout } = await gh(['repo', 'view', ...(repo ? [repo] : []), '--json', 'url,parent']);
  const found = parseJsonObject(stdout) ?? {};
  const [hosted, parent] = [parseAddress(text(found.url)), object(found.parent)];
  if (!hosted) return undefined;
  return {
    ...hosted,
    parent: fullName({ ...hosted, owner: text(object(parent.owner).login), name: text(parent.name) }),
  };
}

/**
 * Origin, unless gh's default is the repository that origin was forked from, and that has the base branch.
 * It is missing if GitHub does not answer, since a guess could open a second pull request in the wrong place.
 */
export async function targetOf(
  gh: Gh,
  origin: Hosted | undefined,
  base: string | undefined,
): Promise<Target | undefined> {
  if (!origin) return {};
  const [own, preferred] = await Promise.all([view(gh, fullName(origin)), view(gh, process.env.GH_REPO)]);
  if (!own) return undefined;
  const home = { repo: fullName(own) };
  if (!preferred || !isSameName(own.parent, fullName(preferred))) return home;
  if (base) {
    const path = `repos/${preferred.owner}/${preferred.name}/branches/${encodeURIComponent(base)}`;
    const { stderr } = await gh(['api', '--hostname', preferred.host, path]);
    if (stderr.includes('HTTP 404')) return home;
  }
  return { repo: fullName(preferred), forkOwner: own.owner };
}
