/** Environment variables, without their `RALPHSS_`. */
export type Variables = Record<string, string | number | undefined>;

export interface Environment {
  /** Those of the latest iteration, which its steps and gates get too. */
  variables: Variables;
  /** The `RALPHSS_*` variables for an agent or a gate. */
  environment(more: Variables): Record<string, string>;
}

/** Each also goes by Juggle's name, so that prompts written for it work. */
export function variables(values: Variables): Record<string, string> {
  const set = Object.entries(values).filter(([, value]) => value !== undefined);
  return Object.fromEntries(
    set.flatMap(([name, value]) => ['RALPHSS', 'JUGGLE'].map((tool) => [`${tool}_${name}`, String(value)])),
  );
}
