import truncate from 'cli-truncate';
import type { JobEvent, TurnStart } from '../job/journal/events.js';
import type { JobState } from '../job/journal/state.js';
import { shownSpend } from '../job/journal/usage.js';
import { type KindTraits, traitsOf } from '../job/kinds.js';
import { formatDuration, formatTime, printable } from '../system/text.js';
import { type LineOptions, narrator, turnTitle } from './event-lines.js';
import { formatUse } from './figures.js';
import type { Keys } from './keys.js';
import type { View } from './plain.js';
import { brief, dim, flatten, type Line, paint } from './style.js';

const SPINNER = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
const FRAME_MS = 200;

/**
 * Shows a run's output above a footer that stays in place. It is drawn by hand because a clack spinner exits with 0 on
 * Ctrl-C. `state` is the job's state before this run, and the view keeps it up to date.
 */
export class LiveView implements View {
  private readonly narrate: (event: JobEvent) => Line[];
  private footerHeight = 0;
  private traits: KindTraits | undefined;
  private turn: TurnStart | undefined;
  private readonly finished = new Set<string>();
  private phases: string[] = [];
  private activity = 'starting';
  private began = Date.now();
  private readonly timer = setInterval(() => this.draw([]), FRAME_MS).unref();

  constructor(
    private readonly state: JobState,
    options: LineOptions,
    private readonly keys?: Keys,
  ) {
    this.narrate = narrator(options);
  }

  show(event: JobEvent): void {
    this.state.apply(event);
    this.follow(event);
    const lines = this.narrate(event);
    if (lines.length > 0) this.draw(lines);
  }

  private follow(event: JobEvent): void {
    switch (event.type) {
      case 'run-start':
        this.traits = traitsOf(event);
        this.phases = event.phases.map(({ name }) => name);
        this.began = Date.now();
        for (const { name, finished } of event.phases) if (finished) this.finished.add(name);
        if (this.traits.takesTasks) this.activity = 'waiting for tasks';
        break;
      case 'phase-end':
        if (event.result !== 'parked') this.finished.add(event.phase);
        break;
      case 'turn-start':
        this.activity = `${event.agent} is working`;
        if (!event.step) this.turn = event;
        break;
      case 'gate-start':
        this.activity = 'running the gate';
        break;
      case 'step-start':
        this.activity = `running ${event.step}`;
        break;
      case 'turn-end':
      case 'gate-end':
        this.activity = 'checking';
        break;
      case 'wait':
        this.activity = `waiting until ${formatTime(event.until)}`;
        break;
      case 'task-end':
        if (this.traits?.takesTasks) this.activity = 'waiting for tasks';
        break;
    }
  }

  close(): void {
    clearInterval(this.timer);
    this.keys?.close();
    this.phases = [];
    this.draw([]);
  }

  private draw(lines: readonly Line[]): void {
    const width = (process.stdout.columns || 80) - 1;
    const fit = (line: Line): string =>
      paint(line.brief ? { ...line, text: truncate(printable(line.text), width) } : line);
    const footer = this.phases.length > 0 ? this.footer(width) : [];
    // Erasing starts from column 0, because the terminal may have echoed "^C".
    const erase = this.footerHeight > 0 ? `\r\x1b[${this.footerHeight}A\x1b[J` : '';
    this.footerHeight = footer.length;
    process.stdout.write(erase + [...lines, ...footer].map((line) => `${fit(line)}\n`).join(''));
  }

  private footer(width: number): Line[] {
    const phases = this.phases.map((name) => this.state.phase(name));
    const done = phases.reduce((sum, { tasks }) => sum + tasks.done, 0);
    const open = phases.reduce((sum, { tasks }) => sum + tasks.open, 0);
    const size = Math.max(4, Math.min(24, Math.floor((width - 34) / 2)));
    const bar = (label: string, count: number, total: number): string => {
      const filled = total > 0 ? Math.floor((count / total) * size) : 0;
      return `${label} ${'█'.repeat(filled)}${'░'.repeat(size - filled)} ${count}/${total}`;
    };
    const spinner = SPINNER[Math.floor(Date.now() / FRAME_MS) % SPINNER.length];
    const elapsed = formatDuration(Math.floor((Date.now() - this.began) / 1000) * 1000);
    const parts = bar(this.traits?.unit === 'rounds' ? 'Rounds' : 'Phases', this.finished.size, phases.length);
    const { iteration = 0, cap = 0 } = this.turn ?? {};
    const loop = `${cap > 0 ? bar('Iterations', iteration, cap) : `Iteration ${iteration}`}${open + done > 0 ? `  ${bar('Tasks', done, done + open)}` : ''}`;
    const progress: Record<KindTraits['mode'], string> = {
      plan: `${parts}  ${bar('Tasks', done, done + open)}`,
      discussion: parts,
      prompt: loop,
      queue: `Tasks done: ${done}`,
    };
    const { openTurns, run, spend } = this.state;
    const workers = openTurns.size > 1 ? [...openTurns.values()] : [];
    const own = run?.isPaused && openTurns.size === 0 ? 'paused' : this.activity;
    const activity = workers.length > 0 ? `${workers.length} agents are working` : own;
    return flatten([
      dim('─'.repeat(width)),
      this.traits && progress[this.traits.mode],
      workers.map((turn) => `  ${turn.phase} · ${turn.agent} · ${turn.task ?? turnTitle(turn)}`),
      dim(`${spinner} ${activity} · ${elapsed} · ${formatUse(shownSpend(spend))}`),
      this.keys && dim(this.keys.hint(width)),
    ]).map(brief);
  }
}
