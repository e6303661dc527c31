/** Environment variables, named without the `RALPHSS_` prefix. */
export type Variables = Record<string, string | number | undefined>;

export interface Environment {
  /** The variables of the latest iteration. Its steps and gates get the same variables. */
  variables: Variables;
  /** Returns the `RALPHSS_*` variables for an agent or a gate. */
  environment(more: Variables): Record<string, string>;
}

/** Sets each variable with the `JUGGLE_` prefix too, so that prompts written for Juggle work. */
export function variables(values: Variables): Record<string, string> {
  const set = Object.entries(values).filter(([, value]) => value !== undefined);
  return Object.fromEntries(
    set.flatMap(([name, value]) => ['RALPHSS', 'JUGGLE'].map((tool) => [`${tool}_${name}`, String(value)])),
  );
}
