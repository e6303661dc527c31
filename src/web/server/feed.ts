import fs from 'fs-extra';
import type { Order } from '../../job/control/inbox.js';
import { steer } from '../../job/control/steer.js';
import type { JobPlace } from '../../job/job.js';
import { type JobEvent, madeProgress, wasTurnedAway } from '../../job/journal/events.js';
import { JournalReader } from '../../job/journal/journal.js';
import { JobState } from '../../job/journal/state.js';
import { totalTokens } from '../../job/journal/usage.js';
import { traitsOf } from '../../job/kinds.js';
import { journalFile } from '../../job/layout.js';
import { loadJob } from '../../job/load.js';
import { stateOnGitHub } from '../../run/follow-pull-request.js';
import { Timeline } from './timeline.js';

/** A merge or a rewritten branch leaves no event, so git and GitHub are asked again after this long. */
const GIT_ANSWER_GOOD_FOR_MS = 15_000;
const CHANGES_VERDICTS: JobEvent['type'][] = ['run-start', 'run-end', 'undo', 'approved', 'plan-updated', 'landing'];

export interface ChartPoint {
  done: number;
  cost: number;
  tokens: number;
}

/** Follows one job's journal from its first line, for all the pages that watch the job. */
export class Feed {
  readonly timeline: Timeline;
  readonly chart: ChartPoint[] = [];
  /** The last order that the run was given. The run reads orders between turns, and the page shows one at once. */
  order: Order | undefined;
  sessionId: string | undefined;
  toolCalls = 0;
  stalls = 0;
  /** The length of the output that no usage report covers yet. */
  unreportedLength = 0;
  readonly state = new JobState();
  private readonly reader: JournalReader;
  readonly inode: number | undefined;
  private checked?: { at: number; reader: JournalReader; state: Promise<JobState> };

  constructor(readonly place: JobPlace) {
    this.timeline = new Timeline(place.root);
    this.reader = new JournalReader(place.dir, (event) => this.apply(event));
    this.inode = this.currentInode();
  }

  /** The journal has been made, replaced or restored since this feed began. */
  get isStale(): boolean {
    return this.inode !== this.currentInode();
  }

  update(): this {
    this.reader.read();
    return this;
  }

  steer(order: Order): void {
    steer(this.place, order, this.state);
    this.order = order;
  }

  /** The state that `status` shows. It is a second copy, since the answers of git and GitHub are written into it. */
  async stateToday(): Promise<JobState> {
    if (!this.checked || Date.now() - this.checked.at > GIT_ANSWER_GOOD_FOR_MS) {
      const state = new JobState();
      const reader = new JournalReader(this.place.dir, (event) => state.apply(event), { skipsChatter: true });
      reader.read();
      this.checked = { at: Date.now(), reader, state: stateOnGitHub(loadJob(this.place), state) };
    }
    const { reader, state } = this.checked;
    await state;
    reader.read();
    return state;
  }

  private currentInode(): number | undefined {
    return fs.statSync(journalFile(this.place.dir), { throwIfNoEntry: false })?.ino;
  }

  private apply(event: JobEvent): void {
    const { state } = this;
    state.apply(event);
    this.timeline.apply(event);
    if (CHANGES_VERDICTS.includes(event.type)) this.checked = undefined;
    if (event.type === 'order') this.order = event.order;
    else if (event.type === 'tool-call') this.toolCalls++;
    else if (event.type === 'text' || event.type === 'thinking') this.unreportedLength += event.text.length;
    else if (event.type === 'sessions-cleared') this.sessionId = undefined;
    else if (event.type === 'run-start') [this.stalls, this.order] = [0, undefined];
    else if (event.type === 'turn-end') {
      this.unreportedLength = 0;
      this.sessionId = event.sessionId ?? this.sessionId;
      const isWork = !event.step && !wasTurnedAway(event) && state.run && traitsOf(state.run).writes;
      if (isWork) this.stalls = madeProgress(event) ? 0 : this.stalls + 1;
    }
    if (event.type !== 'turn-end' && event.type !== 'run-start') return;
    const done = [...state.phases.values()].reduce((sum, { tasks }) => sum + tasks.done, 0);
    this.chart.push({ done, cost: state.spend.cost, tokens: totalTokens(state.spend) });
  }
}
