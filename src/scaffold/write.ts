import type { Draft } from './draft.js';
import type { Answers } from './plopfile.js';

/** Writes a drafted job through its plop generator, whole or not at all. */
export async function writeJob(draft: Draft, force = false): Promise<void> {
  // plop takes a third of a second to load, which a command that writes no job should not pay.
  const [{ default: nodePlop }, { default: plopfile, generatorFor }] = await Promise.all([
    import('node-plop'),
    import('./plopfile.js'),
  ]);
  const plop = await nodePlop(undefined, { destBasePath: draft.root, force });
  plopfile(plop);
  const answers: Answers = { draft };
  // `runActions` resolves even when an action fails.
  const { failures } = await plop.getGenerator(generatorFor(draft)).runActions(answers);
  if (failures.length > 0) throw answers.error ?? new Error(failures[0]?.error);
}
