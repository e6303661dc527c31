import { stripVTControlCharacters } from 'node:util';
import { UserError } from '../system/errors.js';
import { plural } from '../system/text.js';
import { screened } from './commands/screen.js';
import type { ProjectFacts } from './commands/scripts.js';
import { beads } from './formats/beads.js';
import { cursor } from './formats/cursor.js';
import { execPlan } from './formats/exec-plan.js';
import type { Format } from './formats/format.js';
import { gsd } from './formats/gsd.js';
import { prd } from './formats/prd.js';
import { ralphy } from './formats/ralphy.js';
import { taskMaster } from './formats/task-master.js';
import { readDocument } from './markdown/document.js';
import { readByStructure } from './markdown/structure.js';
import { withoutPastedData } from './pasted-data.js';
import { byLine, type Plan, phaseName, type Sketch } from './plan.js';
import { planOfReading } from './reading/plan-of-reading.js';
import type { Reading } from './reading/reading.js';

export const LARGEST_PLAN_BYTES: number = 5 * 2 ** 20;
export const ROUGH =
  'This is not a plain plan, and no model has read it, so the reading is rough. Check the phases and tasks before you run it.';
const MOST_DOUBTS_SHOWN = 12;

/** The first format that owns a text reads it. JSON and YAML come first, because their strings may quote markdown. */
const FORMATS: readonly Format[] = [beads, ralphy, taskMaster, prd, cursor, gsd, execPlan];

export interface ParseOptions extends ProjectFacts {
  /** The file's name. Errors mention it, and it is the title of a plan that has none. */
  name?: string;
  /** Which headings are the phases: a line number, a word such as "Task", a level such as "###", or "none". In Task Master, a tag. */
  phasesAt?: string;
  /** A model's reading of this text, which `checkReading` has passed. */
  reading?: Reading;
}

export function tooLarge(name: string): UserError {
  return new UserError(`${name} is over the limit of 5 MB.`, 'Split it into several plans.');
}

/** Text that was copied from a terminal brings its colour codes along. Every line stays where it is. */
const cleaned = (source: string): string =>
  withoutPastedData(stripVTControlCharacters(source))
    .replace(/^\ufeff/, '')
    .replace(/\r\n?/g, '\n');

/** The lines that a model's reading refers to by number. The lines of the front matter are blank. */
export const linesToRead = (source: string): string[] => readDocument(cleaned(source), '').lines;

function warningsAbout({ doubts = [], reading = 'exact' }: Sketch): string[] {
  const shown = reading === 'exact' ? doubts : doubts.slice(0, MOST_DOUBTS_SHOWN);
  const others = doubts.slice(shown.length);
  const warnings = [...(reading === 'rough' ? [ROUGH] : []), ...shown.map(({ message }) => message)];
  if (others[0])
    warnings.push(
      `${plural(others.length, 'more part')} from line ${others[0].line} on may have been misread. Add --json to list them under "doubts".`,
    );
  return warnings;
}

function planOfSketch(sketch: Sketch, project: ProjectFacts): Plan {
  const warnings = new Set([...warningsAbout(sketch), ...(sketch.warnings ?? [])]);
  const whole = screened(sketch.checks ?? [], project, warnings);
  const phases = sketch.phases.map((phase, place) => ({
    criteria: [],
    manualSteps: [],
    ...phase,
    ...screened(phase.checks, project, warnings),
    name: phaseName(place),
    dependsOn: [...new Set(phase.dependsOn)],
  }));
  // What proves a plan of one phase proves that phase.
  if (phases.length === 1 && phases[0]?.checks.length === 0) phases[0].checks = whole.checks;
  const forPerson = phases.flatMap(({ title, criteria, manualSteps }) =>
    [...criteria, ...manualSteps].map((text) => `${title}: ${text}`),
  );
  return {
    format: 'markdown',
    reading: 'exact',
    settings: {},
    omissions: [],
    doubts: [],
    ...sketch,
    ...whole,
    phases,
    sections: sketch.sections?.toSorted(byLine) ?? [],
    manualChecks: [...new Set([...forPerson, ...(sketch.manualChecks ?? [])])],
    warnings: [...warnings],
  };
}

/** Reads a plan in one of the formats, or else as markdown. It touches no file and calls no model. */
export function parsePlan(source: string, { name = 'plan', phasesAt, reading, ...project }: ParseOptions = {}): Plan {
  if (source.length > LARGEST_PLAN_BYTES) throw tooLarge(name);
  const clean = cleaned(source);
  // A model that is asked for data often puts it in a fence.
  const text = /\.(jsonl?|ya?ml)$/i.test(name) ? clean.replace(/^(\n*)```\w*(\n.*\n)```\s*$/s, '$1$2') : clean;
  const stem = name.replace(/^.*[\\/]|\.\w+$/g, '');
  try {
    if (reading) return planOfSketch(planOfReading(readDocument(clean, stem), reading), project);
    const format = FORMATS.find(({ owns }) => owns(text, name));
    if (!format) return planOfSketch(readByStructure(readDocument(text, stem), phasesAt), project);
    return planOfSketch({ ...format.read(text, { name: stem, phasesAt }), format: format.name }, project);
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    throw new UserError(
      `${name}: ${error.message}`.replace(`${name}: Line `, () => `${name}, line `),
      error.fix,
    );
  }
}
