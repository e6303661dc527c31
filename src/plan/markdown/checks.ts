// Finds checks without a model. A wrong gate can never pass, so a command is left out at any doubt.
import { posix } from 'node:path';
import { explained, isKnownCheck, objectionTo } from '../commands/objections.js';
import { callsIn, stepsIn, withoutDisplay } from '../commands/shell.js';
import type { Checks } from '../plan.js';
import type { Block } from './blocks.js';
import { statedCheck } from './labels.js';
import { titleOf } from './outline.js';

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

export const looksLikeCommand = (code: string): boolean => LOOKS_LIKE_A_COMMAND.test(code);

/** The commands of a shell fence. Each gets any earlier `cd` as a prefix, and `said` has the comments around it. */
function commandsInFence({ text, start, language }: Block): { command: string; line: number; said: string }[] {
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
    return {
      command: activate + move + command,
      line: start + at + (language === undefined ? 1 : 2),
      said: comments.join(' '),
    };
  });
}

function commandsInText({ text, start }: Block, prose: string): { command: string; line: number; said: string }[] {
  const quoted = [...text.slice(0, 2000).matchAll(CODE_SPAN)].map(
    ([, code = '', folder]) => `${folder ? `cd ${folder} && ` : ''}${code.trim().replace(/\s*\n\s*/g, ' ')}`,
  );
  return [...quoted, ...(prose.match(BARE_COMMAND) ?? [])]
    .filter(
      (code) =>
        looksLikeCommand(code) && (code.includes(' ') || prose.trim() === '' || /^pytest$|^\.\/.*\.sh$/.test(code)),
    )
    .map((command) => ({ command, line: start + 1, said: '' }));
}

export interface FoundChecks extends Checks {
  /** The blocks that became a gate, and so need no manual check. */
  proven: Set<Block>;
}

/** `listsChecks` is for a field or a section whose purpose is to say what must pass. */
export function findChecks(blocks: readonly Block[], listsChecks = false): FoundChecks {
  const found: FoundChecks = { checks: [], leftOut: [], proven: new Set() };
  const proseOf = (block?: Block): string =>
    !block || block.kind === 'fence' ? '' : block.text.slice(0, 2000).replace(CODE_SPAN, ' ').replaceAll('**', '');
  const visit = (siblings: readonly Block[], isListed: boolean, isDeclared: boolean): void =>
    siblings.forEach((block, at) => {
      const stated = statedCheck(block);
      const [prose, next] = [proseOf(block), proseOf(siblings[at + 1])];
      const expected = /^Expected\b/.test(next) ? next : '';
      const lead = block.kind === 'fence' && siblings[at - 1]?.kind === 'paragraph' ? proseOf(siblings[at - 1]) : prose;
      const isAsked = isListed || expected !== '' || ASKS.test(lead);
      if (stated) found.checks.push({ command: stated, line: block.start + 1, isStated: true });
      if (stated) found.proven.add(block);
      const candidates =
        stated || !isAsked ? [] : block.kind === 'fence' ? commandsInFence(block) : commandsInText(block, prose);
      for (const { command, line, said } of candidates) {
        // grep passes only if it finds something, so it is a check only if an "Expected" line promises a match.
        const isWantedSearch = /^grep (?!.*-\w*[rv])/.test(command) && /^Expected\W+(shows|match)/i.test(expected);
        const isCheck = isDeclared || isWantedSearch || isKnownCheck(withoutDisplay(command));
        const objection = isCheck ? undefined : objectionTo(command);
        const isDoubted = DOUBTS.test(`${lead} ${said} ${expected}`.replace(NO_FAULTS, ''));
        const reason = objection ? explained(objection) : !isCheck ? NOT_A_CHECK : isDoubted && MAY_NOT_PASS;
        if (reason) found.leftOut.push({ command, line, reason });
        else found.checks.push({ command, line });
        if (!reason) found.proven.add(block);
      }
      const heads =
        isCheckHeading(block) || (block.kind === 'heading' && HEADS_CHECKS.test(prose) && !DOUBTS.test(prose));
      visit(block.children, isListed || heads, isDeclared || (heads && /commands/i.test(block.text)));
    });
  visit(blocks, listsChecks, false);
  return found;
}
