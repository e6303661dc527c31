// The routes of the morning: any turn, its diff, and each decision.

import { type Context, Hono } from 'hono';
import pLimit from 'p-limit';
import parseDiff from 'parse-diff';
import { z } from 'zod';
import { diffOfTurns, pastTurns } from '../../engine/evidence/turn-diff.js';
import type { JobEvent, Undo } from '../../job/journal/events.js';
import { JournalReader } from '../../job/journal/journal.js';
import { loadJob } from '../../job/load.js';
import { isNamedAsTest } from '../../proof/test-files.js';
import { approvePhase } from '../../run/changes/approve.js';
import { answerQuestion, skipWork } from '../../run/changes/ask.js';
import { undoWork } from '../../run/changes/undo.js';
import { UserError } from '../../system/errors.js';
import { clip } from '../../system/text.js';
import type { Feed } from './feed.js';

const MOST_LINES = { file: 1500, all: 12_000 };

export interface DiffLine {
  kind: 'add' | 'del' | 'normal' | 'hunk';
  text: string;
  old?: number;
  new?: number;
}

export interface DiffFile {
  path: string;
  /** Where a renamed file was. */
  from?: string;
  note?: 'new' | 'deleted' | 'renamed';
  added: number;
  removed: number;
  isTest: boolean;
  lines: DiffLine[];
  /** How many lines are left out. */
  cut: number;
}

export interface Changes {
  files: DiffFile[];
  /** The checkpoints are gone, so uncommitted work is missing. */
  isFromCommits: boolean;
}

function lineOf(change: parseDiff.Change): DiffLine {
  const text = clip(change.content.slice(1), 1000);
  if (change.content.startsWith('\\')) return { kind: 'hunk', text };
  if (change.type === 'normal') return { kind: 'normal', text, old: change.ln1, new: change.ln2 };
  return { kind: change.type, text, [change.type === 'add' ? 'new' : 'old']: change.ln };
}

const ESCAPES: Record<string, string> = { a: '\x07', b: '\b', f: '\f', n: '\n', r: '\r', t: '\t', v: '\v' };

/** Git writes an odd name as a C string. */
function unquoted(name: string): string {
  if (!name.startsWith('"')) return name;
  return name
    .slice(1, -1)
    .replace(/\\([0-7]{3}|.)/g, (_, code: string) =>
      code.length === 3 ? String.fromCharCode(Number.parseInt(code, 8)) : (ESCAPES[code] ?? code),
    );
}

/** The names are read here, since parse-diff garbles odd ones and knows nothing of renames. */
function filesOf(patch: string): (parseDiff.File & Pick<DiffFile, 'path' | 'from'>)[] {
  const [, ...sections] = `\n${patch}`.split('\ndiff --git ');
  return sections.flatMap((section) => {
    const [from, to] = /\nrename from ([^\n]+)\nrename to ([^\n]+)/.exec(section)?.slice(1).map(unquoted) ?? [];
    // Without a rename, the first line has one name twice.
    const twice = section.split('\n', 1)[0] ?? '';
    const path = to ?? unquoted(twice.slice((twice.length + 1) / 2)).slice('b/'.length);
    return parseDiff(`diff --git ${section}`).map((file) => ({ ...file, path, from }));
  });
}

/** Of one turn, of the turns that worked on a task, or of a whole phase. */
async function diffOf(feed: Feed, { turn, phase, task }: Record<string, string>): Promise<Changes> {
  const turns = pastTurns(feed.place.dir).filter((past) => {
    const row = feed.turns.get(past.turn);
    if (turn) return past.turn === Number(turn);
    return past.phase === phase && !row?.isUndone && (!task || row?.task === task || row?.ticked?.includes(task));
  });
  const tests = feed.state.proofs.of(phase ?? turns[0]?.phase ?? '').proof?.testFiles ?? [];
  let room = MOST_LINES.all;
  const { patch, isFromCommits } = await diffOfTurns(feed.place, turns, [
    '--patch',
    '--src-prefix=a/',
    '--dst-prefix=b/',
  ]);
  const files = filesOf(patch).map((file): DiffFile => {
    const { path, from } = file;
    const all = file.chunks.flatMap(({ content, changes }): DiffLine[] => [
      { kind: 'hunk', text: content },
      ...changes.map(lineOf),
    ]);
    const lines = all.slice(0, Math.min(room, MOST_LINES.file));
    room -= lines.length;
    const note = file.new ? 'new' : file.deleted ? 'deleted' : from ? 'renamed' : undefined;
    return {
      path,
      from,
      note,
      added: file.additions,
      removed: file.deletions,
      isTest: [path, from ?? path].some((name) => isNamedAsTest(name) || tests.includes(name)),
      lines,
      cut: all.length - lines.length,
    };
  });
  return { files, isFromCommits: isFromCommits && turns.some(({ before, commits }) => before ?? commits.length) };
}

function eventsOfTurn({ place }: Feed, turn: number): JobEvent[] {
  const events: JobEvent[] = [];
  new JournalReader(place.dir, (event) => 'worker' in event && event.turn === turn && events.push(event)).read();
  if (events.length === 0) throw new UserError(`This job has no turn ${turn}.`, 'Pick one from the list of turns.');
  return events;
}

const BODIES = {
  answer: z.object({ text: z.string(), to: z.number().optional() }),
  approve: z.object({ phase: z.string() }),
  skip: z.object({ what: z.string() }),
  undo: z.object({
    phase: z.string().optional(),
    note: z.string().optional(),
    dryRun: z.boolean().optional(),
    /** The work that the person saw, and agreed to take back. */
    shown: z.object({ tasks: z.array(z.string()), commits: z.array(z.object({ sha: z.string() })) }).optional(),
  }),
};

const workIn = ({ tasks, commits }: { tasks: string[]; commits: { sha: string }[] }): string =>
  JSON.stringify([tasks, commits.map(({ sha }) => sha)]);

export function review(feedOf: (c: Context) => Feed): Hono {
  const app = new Hono();
  app.get('/turns', (c) => c.json([...feedOf(c).turns.values()]));
  app.get('/turn', (c) => c.json(eventsOfTurn(feedOf(c), Number(c.req.query('turn')))));
  app.get('/diff', async (c) => c.json(await diffOf(feedOf(c), c.req.query())));
  app.post('/answer', async (c) => {
    const { text, to } = BODIES.answer.parse(await c.req.json());
    return c.json((await answerQuestion(loadJob(feedOf(c).place), text, to)).question);
  });
  // An approval holds the job's lock while it lands, and the next click must not be refused for that.
  const inTurn = pLimit(1);
  app.post('/approve', async (c) => {
    const { phase } = BODIES.approve.parse(await c.req.json());
    await inTurn(() => approvePhase(feedOf(c).place, phase));
    return c.json({ ok: true });
  });
  app.post('/skip', async (c) =>
    c.json(await skipWork(loadJob(feedOf(c).place), BODIES.skip.parse(await c.req.json()).what)),
  );
  app.post('/undo', async (c) => {
    const { phase, note, dryRun, shown } = BODIES.undo.parse(await c.req.json());
    let planned: Undo | undefined;
    const confirm = (undo: Undo): boolean => {
      if (shown && workIn(shown) !== workIn(undo))
        throw new UserError(
          'The job has changed since that was shown, so nothing was undone.',
          'Close this, and look again.',
        );
      planned = undo;
      return !dryRun;
    };
    await inTurn(() => undoWork(feedOf(c).place, { phase, note: note || undefined, confirm }));
    return c.json(planned ?? null);
  });
  return app;
}
