// Compiles only if every field that a program could read from a release's types is still there, with its type.
import type * as Now from 'ralphss';
import type * as Then from 'release';

/** One string for each fact about a type: a field's kind, each value that it names, and that it is never missing. */
type Facts<T, At extends string> = unknown extends T
  ? `${At}: unknown`
  : T extends undefined
    ? never
    : T extends string
      ? `${At}: string` | (string extends T ? never : `${At} can be ${T}`)
      : T extends number
        ? `${At}: number`
        : T extends boolean
          ? `${At}: boolean`
          : T extends readonly (infer Item)[]
            ? Facts<Item, `${At}[]`>
            : T extends (...args: never[]) => unknown
              ? `${At}: function`
              : { [Key in keyof T & string]: FieldFacts<T[Key], `${At}.${Key}`> }[keyof T & string];

type FieldFacts<T, At extends string> = Facts<T, At> | (undefined extends T ? never : `${At} is always there`);
type EventFacts<Event> = Event extends { type: infer Type extends string } ? Facts<Event, Type> : never;
type Lost<Before, After> = Exclude<Facts<Before, ''>, Facts<After, ''>>;

/** The compiler's error names what was lost. */
type None<Gone extends never> = Gone;

export type Kept = [
  None<Exclude<EventFacts<Then.JobEvent>, EventFacts<Now.JobEvent>>>,
  None<Lost<Then.Plan, Now.Plan>>,
  None<Lost<Then.Outcome, Now.Outcome>>,
  None<Lost<Then.LoopOutcome, Now.LoopOutcome>>,
  None<Lost<Then.Usage, Now.Usage>>,
  None<Lost<Omit<Then.AgentCall, 'signal'>, Omit<Now.AgentCall, 'signal'>>>,
];

// @ts-expect-error This shows that a loss would be seen.
export type Seen = None<Exclude<EventFacts<Then.JobEvent>, EventFacts<Exclude<Now.JobEvent, { type: 'wait' }>>>>;
