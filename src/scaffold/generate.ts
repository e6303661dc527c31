import type { Draft } from './draft.js';
import type { Answers } from './plopfile.js';

/** Writes a drafted job through its plop generator. What goes on to run the job calls `writeJob`, since plop would stay in memory. */
export async function generate(draft: Draft, force = false): Promise<void> {
  const [{ default: nodePlop }, { default: plopfile, generatorFor }] = await Promise.all([
    import('node-plop'),
    import('./plopfile.js'),
  ]);
  const plop = await nodePlop(undefined, { destBasePath: draft.root, force });
  plopfile(plop);
  const errors: unknown[] = [];
  const answers: Answers = { draft, force, onError: (error) => errors.push(error) };
  // It resolves even when an action fails.
  const { failures } = await plop.getGenerator(generatorFor(draft)).runActions(answers);
  if (failures.length > 0) throw errors[0] ?? new Error(failures[0]?.error);
}
