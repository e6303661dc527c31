const MINUTE = 60_000;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;
/** A time of day that passed less than this long ago means now, not tomorrow. */
const JUST_PASSED = HOUR;

const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: MINUTE, h: HOUR, d: DAY };
const MONTHS = 'jan feb mar apr may jun jul aug sep oct nov dec'.split(' ');

const SPAN_PART = /(\d+(?:\.\d+)?) ?(ms|[smhd])(?:ec(?:ond)?s?|in(?:ute)?s?|ours?|rs?|ays?)?(?![a-z])/gi;
const SPAN = new RegExp(
  `(?:again in|retry (?:in|after)|resets? (?:in|after)) ((?:${SPAN_PART.source}[, ]*(?:and )?)+)`,
  'i',
);
const CLOCK = new RegExp(
  '(?:resets?(?: at| on)?|again at) ' +
    `(?:(?<month>${MONTHS.join('|')})[a-z]* (?<day>\\d{1,2})(?:st|nd|rd|th)?,?(?: (?<year>\\d{4}),?)?(?: at)? )?` +
    '(?<hour>\\d{1,2})(?=:\\d\\d|\\s?[ap]m)(?::(?<minute>\\d\\d))?\\s?(?<half>[ap]m)?(?: \\((?<zone>[\\w/+-]+)\\))?',
  'i',
);

/** When a limit lifts, from the wording of a CLI's error. A time with no zone is local. */
export function parseResetTime(message: string, now: number): number | undefined {
  const epoch = /\|(\d{10})\b/.exec(message)?.[1];
  if (epoch) return Number(epoch) * 1000;
  const span = SPAN.exec(message)?.[1];
  if (span) {
    const parts = [...span.matchAll(SPAN_PART)];
    return parts.reduce(
      (time, [, amount, unit = '']) => time + Number(amount) * (UNIT_MS[unit.toLowerCase()] ?? 0),
      now,
    );
  }
  const clock = CLOCK.exec(message)?.groups;
  return clock && nextOccurrence(clock, now);
}

function nextOccurrence(clock: Record<string, string | undefined>, now: number): number | undefined {
  const { month, day, year, hour, minute = '0', half, zone } = clock;
  const wall = wallClockIn(zone);
  if (!wall) return undefined;
  const hours = half ? (Number(hour) % 12) + (half.toLowerCase() === 'pm' ? 12 : 0) : Number(hour);
  const today = new Date(wall(now));
  const at = (y: number, m: number, d: number): number => {
    const wanted = Date.UTC(y, m, d, hours, Number(minute));
    // The offset is applied twice, because the first guess can fall on the other side of a change to summer time.
    const guess = wanted - (wall(wanted) - wanted);
    return wanted - (wall(guess) - guess);
  };
  if (!month) {
    const days = [-1, 0, 1].map((ahead) => at(today.getUTCFullYear(), today.getUTCMonth(), today.getUTCDate() + ahead));
    return days.find((time) => time > now - JUST_PASSED);
  }
  const years = year ? [Number(year)] : [-1, 0, 1].map((ahead) => today.getUTCFullYear() + ahead);
  const dates = years.map((y) => at(y, MONTHS.indexOf(month.toLowerCase()), Number(day)));
  return dates.sort((a, b) => Math.abs(a - now) - Math.abs(b - now))[0];
}

/** Maps an instant to what the clocks in a zone then show, expressed as if that were UTC. */
function wallClockIn(timeZone: string | undefined): ((time: number) => number) | undefined {
  try {
    const format = new Intl.DateTimeFormat('sv-SE', { timeZone, dateStyle: 'short', timeStyle: 'medium' });
    return (time) => Date.parse(`${format.format(time).replace(' ', 'T')}Z`);
  } catch {
    // The zone is unknown. The engine then backs off, which is better than a wait that may be hours wrong.
    return undefined;
  }
}
