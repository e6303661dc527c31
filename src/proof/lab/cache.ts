import { type Gate, gateKey, unitsOf } from '../gate.js';
import { isGreen, type TestRun } from './test-run.js';

/** Caches results of commands for the length of one run. A `slot` identifies the files that a command ran on. */
export class RunCache {
  private readonly runs = new Map<string, { run: TestRun; isFromNothing: boolean }>();

  /** A gate need not run if each of its commands has already passed, even as part of other gates. */
  find(slot: string, gate: Gate, isFromNothing = false): TestRun | undefined {
    const lookUp = (key: string): TestRun | undefined => {
      const known = this.runs.get(`${slot} ${key}`);
      return known && (known.isFromNothing || !isFromNothing) ? known.run : undefined;
    };
    const whole = lookUp(gateKey(gate));
    if (whole) return whole;
    const parts = unitsOf(gate).map((unit) => lookUp(`passed ${unit}`));
    const [first, ...others] = new Set(parts);
    if (!first || parts.includes(undefined)) return undefined;
    const reports = [first, ...others].filter((run) => run?.tests);
    return { ...first, tests: reports.length > 0 ? reports.flatMap((run) => run?.tests ?? []) : undefined };
  }

  add(slot: string, gate: Gate, run: TestRun, isFromNothing: boolean): void {
    const keys = [gateKey(gate), ...(isGreen(run) ? unitsOf(gate).map((unit) => `passed ${unit}`) : [])];
    for (const key of keys) this.runs.set(`${slot} ${key}`, { run, isFromNothing });
  }
}
