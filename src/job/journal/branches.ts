import { isInside } from '../../system/paths.js';
import { WHOLE_JOB } from '../layout.js';
import { type EventOf, type JobEvent, type LandingState, type PullRequest, phasesReopenedBy } from './events.js';
import { TurnLayer } from './turns.js';

/** For each commit that a rebase replaced or dropped, the commit that stands for it afterwards. */
export function movedCommits({ onto, replay }: EventOf<'rebase'>): Map<string, string> {
  const moved = new Map<string, string>();
  let last = onto;
  for (const { from, to } of replay?.commits ?? []) {
    last = to?.sha ?? last;
    if (from.sha !== last) moved.set(from.sha, last);
  }
  return moved;
}

/** The job's branch, worktrees and pull request, and what the runner committed there. */
export class BranchLayer extends TurnLayer {
  branch?: EventOf<'branch'>;
  /** Set only for a job whose work lands on the user's branch. */
  landing?: LandingState;
  /** For each commit that a rebase of the job's branch replaced, the commit that stands for it now. */
  readonly rebasedTo = new Map<string, string>();
  /** The rebases that have begun and not ended, by the folder of their worktree. */
  readonly rebases = new Map<string, EventOf<'rebase'>>();
  pullRequest?: PullRequest;
  /** The branch that the job's work was merged into. */
  mergedInto?: string;
  /** The worktrees that exist. */
  readonly worktrees = new Map<string, { dir: string; branch: string; isReady: boolean }>();
  runnerCommits: EventOf<'files-committed'>[] = [];
  /** The files that the runner left uncommitted, by workspace. */
  readonly heldBack = new Map<string, EventOf<'held-back'>>();
  /** Committed files that must not be pushed, by workspace. `turnsBefore` shows whether an agent has had a turn since. */
  readonly exposed = new Map<string, EventOf<'exposed'> & { turnsBefore: number }>();

  /** Some of the work is in no commit, because of `--no-commit`. */
  get hasUncommittedWork(): boolean {
    return [...this.heldBack.values()].some(({ files }) => files.some(({ why }) => why === 'no-commit'));
  }

  protected isWholeJobWorktree(dir: string): boolean {
    return this.worktrees.get(WHOLE_JOB)?.dir === dir;
  }

  override apply(event: JobEvent): void {
    super.apply(event);
    if (phasesReopenedBy(event).length > 0) this.mergedInto = undefined;
    switch (event.type) {
      case 'branch':
        this.branch = event;
        this.landing = event.inWorktree ? undefined : this.landing && { ...this.landing, onto: event.name };
        break;
      case 'landing':
        this.landing = event.landing;
        break;
      case 'worktree':
        if (event.stage === 'removed') this.worktrees.delete(event.name);
        else this.worktrees.set(event.name, { dir: event.dir, branch: event.branch, isReady: event.stage === 'ready' });
        for (const dir of event.stage === 'removed' ? this.heldBack.keys() : [])
          if (isInside(event.dir, dir)) this.heldBack.delete(dir);
        break;
      case 'rebase':
        if (event.stage === 'begun' || event.stage === 'conflict') this.rebases.set(event.dir, event);
        else this.rebases.delete(event.dir);
        if (event.stage === 'over') this.followRebase(event);
        break;
      case 'pull-request':
        this.pullRequest = { url: event.url, state: event.state, head: event.head };
        this.mergedInto = event.state === 'merged' ? this.branch?.base : undefined;
        break;
      case 'files-committed':
        this.runnerCommits.push(event);
        break;
      case 'held-back':
        this.heldBack.set(event.workspace, event);
        break;
      case 'exposed':
        this.exposed.set(event.workspace, { ...event, turnsBefore: this.turnCount });
        break;
      case 'turn-start':
        if (!event.step) this.mergedInto = undefined;
        break;
    }
  }

  private followRebase(event: EventOf<'rebase'>): void {
    for (const { from, to } of event.replay?.commits ?? [])
      this.runnerCommits = this.runnerCommits.flatMap((own) =>
        own.commit.sha === from.sha ? (to ? { ...own, commit: to } : []) : own,
      );
    if (!this.landing || !this.isWholeJobWorktree(event.dir)) return;
    const moved = movedCommits(event);
    this.landing = { ...this.landing, shared: event.onto };
    for (const [from, to] of this.rebasedTo) this.rebasedTo.set(from, moved.get(to) ?? to);
    for (const [from, to] of moved) this.rebasedTo.set(from, to);
  }
}
