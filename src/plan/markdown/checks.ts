// Finds checks without a model. A wrong gate can never pass, so a command is left out at any doubt.
import { posix } from 'node:path';
import { oneLine } from '../../system/text.js';
import { isKnownCheck, objectionTo } from '../commands/objections.js';
import { callsIn, stepsIn, withoutDisplay } from '../commands/shell.js';
import type { Check } from '../plan.js';
import type { Block } from './blocks.js';
import { statedCheck } from './labels.js';
import { descendants, headingsIn, outlineOf, titleOf } from './outline.js';

export const NOT_A_CHECK = 'it is not known to be a check';
export const MAY_NOT_PASS = 'the text around it does not plainly say that it passes';

/** Whether a heading opens a section in which a plan may list commands without `Verify:` before each. */
export const isCheckHeading = (block: Block): boolean =>
  block.kind === 'heading' && /^(verification|success criteria|validation commands):?$/i.test(titleOf(block));

const CODE_SPAN = /`([^`]{1,1000})`(?: (?:in|from) `([\w.-]+\/[\w./-]*)(?<!\.\w{1,4})`)?/g;
/** A command without backticks. Only forms are matched in which a word of prose cannot be mistaken for an argument. */
const BARE_COMMAND =
  /(?<=^|[Rr]un |[(:] ?)(?:(?:npm|pnpm|yarn|bun)(?: run)?|make|go|cargo|dotnet) [\w:-]+(?: (?:-{1,2}\w|\.\/)[^\s)]*)*(?=$|[),;]|\.(?!\S)| (?:(?:and|passes|succeeds|to)\b|[(-]))/g;
const LOOKS_LIKE_A_COMMAND = /^(?:\w+=\S+ )*(?:! )?(?:\[\[? |(?:\.\/)?[a-z][\w./-]*(?: \S|$))/;
/**
 * Text that asks to run a command: an order at the start of a clause or after a task's id, or a claim that it passes.
 */
const ASKS =
  /(^|^\S*\d (\[\w+\] )*|[.:;,]\s|\n|\b(and|then) )(run|verif\w+|checkpoint)\b|(?<!\ba )\b(pass(es)?|succeeds?)\b/i;
const HEADS_CHECKS = /\b(verif\w+|validation|acceptance|smoke|testing)\b/i;
const NO_FAULTS = /\b(no|0|zero|without|any|fix)\b[^.,;]{0,25}?(fail|error|warning)\w*|\bfail(s|ed)? before\b/gi;
const DOUBTS =
  /\b([Ff]ail(s|ed|ing)?|FAIL\w*|RED|[Dd]o not|[Dd]on't|[Nn]ever|[Ii]f|when .{0,40}(available|possible)|currently|[Mm]anual\w*|false|requires|[Oo]ptional)\b/;

/** A command that may be a check. `said` has the comments around it. */
type Candidate = Check & { said?: string };

export const looksLikeCommand = (code: string): boolean => LOOKS_LIKE_A_COMMAND.test(code);

/** The commands of a shell fence. Each gets any earlier `cd` as a prefix. */
function commandsInFence({ text, start, language }: Block): Candidate[] {
  if (!/^(|bash|sh|zsh|shell|console)$/.test(language ?? '') || /^\s*#!|<<-?\s*['"]?\w/m.test(text)) return [];
  const lines = text.split('\n').map((line) => line.trim());
  const hasPrompts = lines.some((line) => line.startsWith('$ '));
  let [folder, activate] = ['.', ''];
  // Commands after a background command may need the server that it starts, so they are skipped.
  const server = lines.findIndex((line) => /[^&]&$/.test(line));
  return lines.flatMap((first, at) => {
    if (server !== -1 && at > server) return [];
    if (/^(source|\.) \S*activate$/.test(first)) {
      activate = `${first} && `;
      return [];
    }
    if (lines[at - 1]?.endsWith('\\') || (hasPrompts && !first.startsWith('$ '))) return [];
    const end = lines.findIndex((line, index) => index >= at && !line.endsWith('\\'));
    const whole = lines
      .slice(at, end + 1)
      .join('\n')
      .replace(/ *\\\n/g, ' ')
      .replace(/^\$ /, '');
    if (!looksLikeCommand(whole)) return [];
    const steps = callsIn(whole) ? stepsIn(whole) : [whole];
    const command = steps.join(' && ');
    if (/^cd \S+$/.test(command)) {
      folder = /^cd [/~]/.test(command) ? command.slice(3) : posix.join(folder, command.slice(3));
      return [];
    }
    const comments = [lines[at - 1], whole.slice(command.length).trim(), lines[end + 1]].filter((line) =>
      line?.startsWith('#'),
    );
    const move = folder === '.' || command.startsWith('cd ') ? '' : `cd ${folder} && `;
    const line = start + at + (language === undefined ? 1 : 2);
    return { command: activate + move + command, line, said: comments.join(' ') };
  });
}

function commandsInText({ text, start }: Block, prose: string): Candidate[] {
  const quoted = [...text.slice(0, 2000).matchAll(CODE_SPAN)].map(
    ([, code = '', folder]) => `${folder ? `cd ${folder} && ` : ''}${code.trim().replace(/\s*\n\s*/g, ' ')}`,
  );
  return [...quoted, ...(prose.match(BARE_COMMAND) ?? [])]
    .filter(
      (code) =>
        looksLikeCommand(code) && (code.includes(' ') || prose.trim() === '' || /^pytest$|^\.\/.*\.sh$/.test(code)),
    )
    .map((command) => ({ command, line: start + 1 }));
}

const proseOf = (block?: Block): string =>
  !block || block.kind === 'fence' ? '' : block.text.slice(0, 2000).replace(CODE_SPAN, ' ').replaceAll('**', '');

/**
 * The commands in some blocks, each with a reason if it must not become a gate. `isListed` is for blocks whose purpose
 * is to say what must pass, and `isDeclared` for blocks in which every command is a check.
 */
export function findChecks(blocks: readonly Block[], isListed = false, isDeclared = false): Check[] {
  return blocks.flatMap((block, at) => {
    const [prose, next] = [proseOf(block), proseOf(blocks[at + 1])];
    const heads =
      isCheckHeading(block) || (block.kind === 'heading' && HEADS_CHECKS.test(prose) && !DOUBTS.test(prose));
    const inner = findChecks(block.children, isListed || heads, isDeclared || (heads && /commands/i.test(block.text)));
    const stated = statedCheck(block);
    if (stated) return [{ command: stated, line: block.start + 1, isStated: true }, ...inner];

    const expected = /^Expected\b/.test(next) ? next : '';
    const lead = block.kind === 'fence' && blocks[at - 1]?.kind === 'paragraph' ? proseOf(blocks[at - 1]) : prose;
    if (!isListed && !expected && !ASKS.test(lead)) return inner;
    const judged = ({ command, line, said = '' }: Candidate): Check => {
      // grep passes only if it finds something, so it is a check only if an "Expected" line promises a match.
      const isWantedSearch = /^grep (?!.*-\w*[rv])/.test(command) && /^Expected\W+(shows|match)/i.test(expected);
      if (!isDeclared && !isWantedSearch && !isKnownCheck(withoutDisplay(command)))
        return { command, line, reason: objectionTo(command)?.reason ?? NOT_A_CHECK };
      const isDoubted = DOUBTS.test(`${lead} ${said} ${expected}`.replace(NO_FAULTS, ''));
      return isDoubted ? { command, line, reason: MAY_NOT_PASS } : { command, line };
    };
    return [...(block.kind === 'fence' ? commandsInFence(block) : commandsInText(block, prose)).map(judged), ...inner];
  });
}

export const givesGate = ({ start }: Block, checks: readonly Check[]): boolean =>
  checks.some(({ line, reason }) => line === start + 1 && !reason);

/** The open items of a section that gave no gate, and so are left for a person to check. */
export const unproven = (section: Block, checks: readonly Check[]): string[] =>
  descendants(section)
    .filter((block) => block.kind === 'item' && block.text && !block.box?.done && !givesGate(block, checks))
    .map(({ text }) => oneLine(text));

/** `criteria` list what must pass. `work` may ask to run a command. In `notes`, only a section of checks counts. */
export type FieldRole = 'criteria' | 'work' | 'notes';

/** The checks in a piece of markdown that begins on `firstLine` of a task file. */
export function checksIn(markdown: string, role: FieldRole, firstLine: number): Check[] {
  const root = outlineOf(markdown.split('\n'), firstLine - 1);
  return findChecks(role === 'notes' ? headingsIn(root).filter(isCheckHeading) : root.children, role === 'criteria');
}

export const unprovenIn = (criteria: string): string[] =>
  unproven(outlineOf(criteria.split('\n')), checksIn(criteria, 'criteria', 1));
