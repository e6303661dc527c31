import type { Spend } from '../job/journal/usage.js';
import { shownSpend } from '../job/journal/usage.js';
import type { Overview } from '../job/overview.js';
import { withOwnCommand } from '../system/process/shell.js';
import { plural } from '../system/text.js';
import { attentionFor } from './attention.js';
import { formatSpend } from './figures.js';
import type { Line } from './style.js';
import { headline, listOf, type SummaryOptions } from './summary.js';

/**
 * The closing summary of several jobs. `names` lists all the jobs that were asked for, and those with no overview have
 * not started.
 */
export function seriesSummaryOf(
  overviews: readonly Overview[],
  names: readonly string[],
  { cwd, verbose, command }: SummaryOptions,
): Line[][] {
  const done = overviews.filter(({ status }) => status === 'done').length;
  const verified = overviews.filter((overview) => overview.verified).length;
  const lines = names.map((name, index): Line => {
    const overview = overviews[index];
    return overview
      ? { ...headline(overview), text: `${overview.name}: ${headline(overview).text}` }
      : { text: `${name}: Not started.`, tone: 'dim' };
  });
  const sum = (key: keyof Omit<Spend, 'estimated'>): number =>
    overviews.reduce((total, { spend }) => total + (spend[key] ?? 0), 0);
  const spend = shownSpend({
    cost: sum('cost'),
    turns: sum('turns'),
    unpricedTurns: sum('unpricedTurns'),
    inputTokens: sum('inputTokens'),
    cachedTokens: sum('cachedTokens'),
    outputTokens: sum('outputTokens'),
    estimated: overviews.some((overview) => overview.spend.estimated),
  });
  const isDone = done === names.length;
  return [
    [
      {
        text: `${done} of ${plural(names.length, 'plan')} done, and ${verified} verified.`,
        tone: verified === names.length ? ('good' as const) : ('warn' as const),
      },
    ],
    lines,
    ...overviews.flatMap((overview) =>
      attentionFor(overview).map((need) =>
        listOf({ ...need, heading: `${need.heading} (${overview.name})` }, { verbose, cwd }),
      ),
    ),
    [
      {
        text: formatSpend(
          spend,
          overviews.reduce((total, { elapsedMs }) => total + elapsedMs, 0),
        ),
        tone: 'dim' as const,
      },
    ],
    [
      {
        text: isDone ? withOwnCommand('`ralphss report JOB` shows more.', cwd) : `Continue with: ${command}`,
        tone: 'bold' as const,
      },
    ],
  ];
}
