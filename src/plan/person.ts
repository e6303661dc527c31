// Recognises tasks that only a person can do. A wrong guess leaves a task undone all night, so only clear cases count.

const PERSON =
  '(?:human|a person|user action|human action|needs? (?:a )?(?:human|person)|human[ -](?:only|required|needed))';
const TAGGED = new RegExp(`^${PERSON}(?: task| step)?:|[([]${PERSON}(?: task| step)?[)\\]]`, 'i');

/** What may follow the object of such a task. Not "Create an account page" or "Approve the design by email link". */
const END = String.raw`(?=$|[.,;]| \(| (?:and|for|so|to get|with the|before|from)\b)`;

const ACTS: RegExp[] = [
  new RegExp(
    String.raw`^(?:[Cc]reate|[Mm]ake|[Oo]pen|[Rr]egister|[Ss]et up) (?:an?|the|our) (?:new |free )?(?!User|Admin|Test|Demo|Guest|Customer)(?:[A-Z][\w.]* ){1,3}(?:developer |business )?account${END}`,
  ),
  /^(?:[Cc]reate|[Mm]ake|[Oo]pen|[Rr]egister) an account (?:at|on|with) (?:[A-Z]|\S+\.\w{2,})/,
  /^[Ss]ign up (?:for|at|with) (?:an? )?(?!Google\b|GitHub\b|Apple\b)[A-Z]/,
  /^(?:get|obtain|wait for|ask for|request) (?:[\w'’-]+ ){0,3}(?:approval|sign-?off)(?=$|[.,;]| (?:from|of|for|on|before)\b)/i,
  new RegExp(
    String.raw`^(?:approve|sign off on) the (?:[\w-]+ ){0,2}(?:designs?|mock-?ups?|wireframes?|copy|budget|contract)${END}`,
    'i',
  ),
  new RegExp(
    String.raw`^(?:buy|purchase) (?:an?|the) (?:[\w.-]+ ){0,2}(?:domain(?: name)?|licen[cs]e|certificate)${END}`,
    'i',
  ),
];

export const isTaggedForPerson = (task: string): boolean => TAGGED.test(task);

/** Guesses from the wording alone, for a plan that no model has read. */
export function needsPerson(task: string): boolean {
  const text = task
    .slice(0, 300)
    .replace(/[*_`]/g, '')
    .replace(/^(?:T?\d[\d.]*:? +|\[(?:P|US\d+)\] +)+/, '');
  return isTaggedForPerson(text) || ACTS.some((act) => act.test(text));
}
