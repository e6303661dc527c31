// Configures the agent's git so that it cannot push, and so that it logs its actions. The log tells the agent's actions
// from the user's, since both use the same repository.

import { join } from 'node:path';
import fs from 'fs-extra';
import { unlessMissing } from '../../system/files.js';
import type { Checkpoint } from './checkpoints/checkpoint.js';

interface Traced {
  repository: { gitDir: string } | undefined;
}

/** Pushes are redirected to this path. Git's error prints the path, which tells the agent why the push failed. */
const NOWHERE = '/ralphss lets an agent push only when its task asks for that/';
/** A request is an order, so it begins a clause. "Add a button to push changes" describes a feature. */
const PUSH_REQUEST = new RegExp(
  String.raw`(^|[,:&]|\b(and|then|please)\b)\W*(${[
    String.raw`(run\W+)?(git push|gh pr create)\b`,
    String.raw`(open|create|raise) an? (draft )?(pull request|PR)\b`,
    String.raw`(commit|tag),? (and|then|&) push\b`,
    String.raw`push (\S+ ){0,3}(origin|upstream|github|branch|commits?|tags?)\b`,
    String.raw`push (it|(the |your )?(changes|work))\W*$`,
  ].join('|')})`,
  'i',
);
/** A line of a log or of a review comment, which gives no order. */
const QUOTED = /^\s*>/;
const REFUSAL = /\b(never|not|no|without)\b|n['’]t\b/i;

export const asksForPush = (prompt: string): boolean =>
  prompt
    .split('\n')
    .flatMap((line) => (QUOTED.test(line) ? [] : line.replace(/^\W*\d+[.)]/, '').split(/[.!?;]\s/)))
    .some((sentence) => {
      const at = sentence.search(PUSH_REQUEST);
      return at !== -1 && !REFUSAL.test(sentence.slice(0, at));
    });

const traceFile = ({ repository }: Traced): string | undefined =>
  repository && join(repository.gitDir, 'ralphss-trace.log');

/** Returns the environment variables that configure git for an agent's turn. */
export function agentsGit(
  workspace: Traced & { isBusy: boolean; excludesFile: string | undefined },
  { pushUrls = [] }: Checkpoint,
  mayPush: boolean,
): Record<string, string> {
  const file = traceFile(workspace);
  if (!file) return {};
  if (!workspace.isBusy) fs.writeFileSync(file, '');
  // Only the project's remotes are blocked, so that the project's tests can still push to remotes they create.
  const settings = (mayPush ? [] : pushUrls).map(({ url, isExplicit }) => [
    `url.${NOWHERE}.${isExplicit ? 'insteadOf' : 'pushInsteadOf'}`,
    url,
  ]);
  if (workspace.excludesFile) settings.push(['core.excludesFile', workspace.excludesFile]);
  const first = Number(process.env.GIT_CONFIG_COUNT ?? 0);
  const config = settings.flatMap(([key, value], at) => [
    [`GIT_CONFIG_KEY_${first + at}`, key],
    [`GIT_CONFIG_VALUE_${first + at}`, value],
  ]);
  const count = settings.length > 0 && { GIT_CONFIG_COUNT: String(first + settings.length) };
  return { GIT_TRACE: file, GIT_TRACE_REFS: file, ...Object.fromEntries(config), ...count };
}

const MADE = / -> (\w+) .*"(?:commit|cherry-pick|revert|rebase|am|merge(?!.*Fast-forward))/g;

/** Answers questions about what the agent's git did in the last turn. */
export class GitTrace {
  private constructor(private readonly text: string) {}

  static of(workspace: Traced): GitTrace | undefined {
    const text = unlessMissing(() => fs.readFileSync(traceFile(workspace) ?? '', 'utf8'));
    return text === undefined ? undefined : new GitTrace(text);
  }

  get commits(): Set<string> {
    return new Set([...this.text.matchAll(MADE)].map(([, sha = '']) => sha));
  }

  get hasRemovedUntracked(): boolean {
    return /built-in: git (clean|stash)\b/.test(this.text);
  }

  get hasDroppedStashes(): boolean {
    return /built-in: git stash (pop|drop|clear|branch)/.test(this.text);
  }

  /** Stashes that the agent's git read but did not create. The user may have made one since the last checkpoint. */
  get othersStashes(): string[] {
    const seen = this.text.matchAll(/read_raw_ref: refs\/stash: (\w+)|reflog_ent refs\/stash .*? -> (\w+)/g);
    const shas = [...new Set([...seen].map(([, top, entry]) => top ?? entry ?? ''))];
    return shas.filter((sha) => /^(?!0+$)[\da-f]{40,}$/.test(sha) && !this.hasMoved('refs/stash', sha));
  }

  hasMoved(ref: string, to: string): boolean {
    return this.text.split(`: ${ref} `).some((rest, at) => at > 0 && new RegExp(`^\\w+ -> ${to}`).test(rest));
  }

  hasDeleted(name: string): boolean {
    const commands = this.text.match(/built-in: git (branch|tag|update-ref) .*/g) ?? [];
    return commands.some((command) => command.includes(name));
  }

  /** Whether `git commit` made that commit without running those hooks, by `--no-verify` or in any other way. */
  hasSkipped(hooks: readonly string[], sha: string): boolean {
    const at = this.text.search(new RegExp(` -> ${sha} .*"commit`));
    const start = at === -1 ? -1 : this.text.lastIndexOf('built-in: git commit', at);
    const command = this.text.slice(start, at);
    return start !== -1 && hooks.some((hook) => !new RegExp(`run_command: .*[/\\\\]${hook}\\b`).test(command));
  }
}
