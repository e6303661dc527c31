// A GSD PLAN.md: <task> blocks among other tags. It only looks like XML, since code stands in it unescaped.
import { BULLET } from '../../job/checkbox.js';
import { UserError } from '../../system/errors.js';
import { clip, oneLine } from '../../system/text.js';
import { callsIn } from '../commands/shell.js';
import { settingsIn, splitFrontMatter } from '../front-matter.js';
import { checksIn, looksLikeCommand, unprovenIn } from '../markdown/checks.js';
import { boxesIn, outlineOf, textOf } from '../markdown/outline.js';
import { type Check, type Doubt, doubtAt, phaseName, type Section, type Sketch } from '../plan.js';
import { isRecord } from './data.js';
import { type Format, type FormatOptions, unfenced } from './format.js';
import { type Item, planOfItems } from './items.js';

interface Element {
  tag: string;
  attributes: string;
  body: string;
  line: number;
}

const ENTITIES: Record<string, string> = { amp: '&', lt: '<', gt: '>', quot: '"', apos: "'" };
/** These tags instruct GSD's runner, and mean nothing to another agent. */
const RUNNER_TAGS = /^(execution_context|output|resume-signal)$/;
const PROOF = /^(verify|verification|success_criteria|acceptance_criteria|done)$/;
const LIST_PREFIX = new RegExp(String.raw`^\s*(?:${BULLET} +(?:\[.\] +)?)?`);
/** Finds where a command without backticks ends and the prose about its outcome begins, as in "npm test passes". */
const OUTCOME =
  /"[^"]*"|'[^']*'|( (?:pass(?:es)?|succeeds?|exits?|completes?|compiles|runs|builds|shows?|returns?|prints?|outputs|reports|produces|finds|confirms|works|fails|should|must|still|has|is|are|and|to|with|without|in|for|[-—–→]|->)(?=[ .,]|$)| \(|[.,:](?= [A-Za-z]|$)(?<=\w.))/g;

const countLines = (text: string): number => text.split('\n').length - 1;
const decoded = (text: string): string =>
  text.replace(/&(amp|lt|gt|quot|apos);/g, (all, name) => ENTITIES[name] ?? all);

/** The outermost elements, and the text between them. Elements become blank lines there, so line numbers stay right. */
function split(text: string, firstLine: number): { elements: Element[]; loose: string } {
  const elements: Element[] = [];
  const opening = /(?:^|(?<=>))[ \t]*<([a-z][\w-]*)((?: [^<>\n]*)?)>|<!--|^[ \t]*(`{3,}|~{3,})[^`\n]*$/gm;
  const unclosed = new Set<string>();
  let [loose, from, line] = ['', 0, firstLine];
  for (let match = opening.exec(text); match; match = opening.exec(text)) {
    const [, tag, attributes = '', fence] = match;
    const closer = tag ? `</${tag}>` : (fence ?? '-->');
    const start = opening.lastIndex;
    let end = unclosed.has(closer) ? -1 : text.indexOf(closer, start);
    while (tag && text[end - 1] === '`' && text[end + closer.length] === '`') end = text.indexOf(closer, end + 1);
    if (end === -1) unclosed.add(closer);
    else opening.lastIndex = end + closer.length;
    if (!tag || (end === -1 && tag !== 'task')) continue;
    const before = text.slice(from, match.index);
    const body = text.slice(start, end);
    line += countLines(before);
    if (tag === 'task' && (end === -1 || unfenced(body).some((inner) => /^\s*<task[ >]/.test(inner))))
      throw new UserError(`Line ${line}: this <task> is never closed.`, 'End it with </task>.');
    elements.push({ tag, attributes, body, line });
    loose += before + '\n'.repeat(countLines(body));
    line += countLines(body);
    from = opening.lastIndex;
  }
  return { elements, loose: loose + text.slice(from) };
}

/** An element's body without the indent that comes from nesting in tags. Line numbers do not change. */
function outdented(body: string): string {
  const [first = '', ...rest] = decoded(body).split('\n');
  const indent = rest.reduce((least, line) => (line.trim() ? Math.min(least, line.search(/\S/)) : least), 99);
  return [first.trimStart(), ...rest.map((line) => line.slice(indent))].join('\n');
}

const plain = (body: string): string => outdented(body).trim();

function shown({ tag, body }: Element): string {
  const text = plain(body.replace(/<\/?automated>/g, ''));
  return tag === 'action' || tag === 'objective' || !text ? text : `${tag}:${/\n|^- /.test(text) ? '\n' : ' '}${text}`;
}

/** Makes each line a separate list item, with its command in backticks. */
function asStatements(text: string): string {
  const visible = unfenced(text);
  const statements = text.split('\n').map((line, at) => {
    if (!visible[at]?.trim()) return line;
    const [lead = ''] = LIST_PREFIX.exec(line) ?? [];
    const said = line.slice(lead.length).trimEnd();
    const bullet = lead.trim() ? lead : '- ';
    if (said.includes('`') || !looksLikeCommand(said)) return lead && !lead.trim() ? line : bullet + said;
    const end = [...said.matchAll(OUTCOME)].find((match) => match[1])?.index ?? said.length;
    return /[ /]|^pytest$/.test(said.slice(0, end))
      ? `${bullet}\`${said.slice(0, end)}\`${said.slice(end)}`
      : bullet + said;
  });
  return statements.join('\n');
}

function automated({ body, line }: Element): Check[] {
  const script = outdented(body);
  if (/^\s*`/.test(script)) return checksIn(script, 'criteria', line);
  // The lines of a quoted program or of a loop are not separate commands.
  if (script.trim().includes('\n') && !script.split('\n').every(callsIn))
    return [{ command: oneLine(script), line, reason: 'it is not a simple command' }];
  const commands = script.replace(/ (?:compiles|passes|succeeds|exits 0)(?: [a-z ]+)?\.?$/gm, '');
  return checksIn(`## Validation commands\n~~~~sh\n${commands}\n~~~~`, 'criteria', line - 2);
}

/** An element's own text as a markdown list. <done> describes a state in prose, so its lines are not tried as commands. */
function criteriaOf({ tag, body, line }: Element): string {
  const text = outdented(split(body, line).loose);
  return tag === 'done' ? text : asStatements(text);
}

function checksOf(element: Element): Check[] {
  const { elements, loose } = split(element.body, element.line);
  const reason = /\bRED\b|\b(should|must) fail/.test(loose) ? 'it is meant to fail' : undefined;
  const scripts = elements.filter(({ tag }) => tag === 'automated').flatMap(automated);
  return [
    ...scripts.map((check) => ({ reason, ...check })),
    ...checksIn(criteriaOf(element), 'criteria', element.line),
  ];
}

/** `heading` is the markdown heading straight above the task, which names a task that has no <name>. */
function itemOf(task: Element, heading: string | undefined): Item & { isManualCheck: boolean } {
  const { elements, loose } = split(task.body, task.line);
  const part = (tag: string): string => plain(elements.find((element) => element.tag === tag)?.body ?? '');
  const name = part('name') || part('n') || part('title') || /\bname="([^"]*)"/.exec(task.attributes)?.[1] || heading;
  const fallback = ['decision', 'what-built', 'action'].map(part).find(Boolean) ?? loose;
  const title = oneLine(name || clip(oneLine(fallback), 100)).replace(/^Task [\d.]+[a-z]? ?[:.—–-] ?(?=.)/i, '');
  if (!title) throw new UserError(`Line ${task.line}: this <task> is empty.`, 'Give it a <name> and an <action>.');
  const checkpoint = /checkpoint:([\w-]+)/.exec(task.attributes)?.[1];
  const proofs = elements.filter(({ tag }) => PROOF.test(tag));
  const byHand = proofs
    .flatMap(({ body, line }) => split(body, line).elements)
    .filter(({ tag, body }) => /^(manual|human)/.test(tag) || /^\s*MANUAL\b/.test(body))
    .map(({ body }) => oneLine(decoded(body)));
  const isManualCheck = checkpoint === 'human-verify';
  const look = oneLine(`${title}: ${part('how-to-verify') || part('verify') || part('action')}`).replace(/:$/, '');
  return {
    title,
    // Later tasks may depend on a person's decision or action, so a checkpoint becomes a task for a person.
    text: checkpoint ? `(human) ${title}` : title,
    line: task.line,
    state: /\bstatus="(done|completed?)"/.test(task.attributes) ? 'done' : 'open',
    details: [
      ...elements.filter(({ tag }) => !/^(name|n|title)$/.test(tag) && !RUNNER_TAGS.test(tag)).map(shown),
      plain(loose),
    ],
    checks: checkpoint ? [] : proofs.flatMap(checksOf),
    manualSteps: isManualCheck ? [look] : byHand,
    isManualCheck,
  };
}

/** GSD does not read its front matter as strict YAML, and its plans often hold regular expressions there. */
function frontMatterOf(text: string, doubts: Doubt[]): { data: Record<string, unknown>; lineCount: number } {
  try {
    return splitFrontMatter(text);
  } catch (error) {
    const lineCount = text.split('\n').findIndex((line, at) => at > 0 && line.trim() === '---') + 1;
    if (!(error instanceof UserError) || !text.startsWith('---\n') || lineCount === 0) throw error;
    const line = Number(/\d+/.exec(error.message)?.[0] ?? 1);
    doubts.push(
      doubtAt(line, 'the front matter is not valid YAML, so it is only context. Put that value in single quotes.'),
    );
    return { data: {}, lineCount };
  }
}

function read(text: string, { name }: FormatOptions): Sketch {
  const doubts: Doubt[] = [];
  const { data, lineCount } = frontMatterOf(text, doubts);
  const lines = text.split('\n');
  const top = split(lines.slice(lineCount).join('\n'), lineCount + 1);
  const elements: Element[] = [];
  const loose: string[] = [];
  const gather = (part: ReturnType<typeof split>, firstLine: number, depth: number): void => {
    loose.push(part.loose.replace(/<!--[^<]*?-->/g, '').trim());
    const stray = boxesIn(outlineOf(part.loose.split('\n'))).find(({ box }) => !box?.done);
    if (stray)
      doubts.push(
        doubtAt(firstLine + stray.start, 'work outside every <task> is read as context. Move it into a <task>.'),
      );
    for (const element of part.elements) {
      const holdsTasks = element.tag !== 'task' && depth < 3 && (element.tag === 'tasks' || hasTasks(element.body));
      if (holdsTasks) gather(split(element.body, element.line), element.line, depth + 1);
      else elements.push(element);
    }
  };
  gather(top, lineCount + 1, 0);
  // A TDD plan has a <feature> and no tasks.
  const workTag = elements.some(({ tag }) => tag === 'task') ? 'task' : 'feature';
  const items: Item[] = [];
  const sections: Section[] = [];
  for (const element of elements.filter(({ tag }) => tag === workTag)) {
    const linesAbove = lines.slice(Math.max(0, element.line - 3), element.line - 1);
    const item = itemOf(element, /^#{2,4} (.+)\s*$/.exec(linesAbove.join('\n').trim())?.[1]);
    const previous = items.at(-1);
    if (item.isManualCheck && previous) {
      previous.manualSteps = [...(previous.manualSteps ?? []), ...(item.manualSteps ?? [])];
      sections.push({ line: item.line, title: item.title, role: 'manual', phase: phaseName(items.length - 1) });
    } else items.push(item);
  }
  const others = elements.filter(({ tag }) => tag !== workTag);
  for (const { tag, line } of others) {
    const role = PROOF.test(tag) ? 'check' : 'context';
    sections.push({ line, title: `<${tag}>`, role: RUNNER_TAGS.test(tag) ? 'left-out' : role });
  }
  const objective = plain(others.find(({ tag }) => tag === 'objective')?.body ?? '');
  const proofs = others.filter(({ tag }) => PROOF.test(tag));
  const setup = [data.user_setup ?? []]
    .flat()
    .map((entry: unknown) => (isRecord(entry) ? [entry.service, entry.why].filter(Boolean).join(': ') : String(entry)));
  const warnings: string[] = [];
  const earlier = [data.depends_on ?? []].flat();
  if (earlier.length > 0) warnings.push(`This plan builds on others (${earlier.join(', ')}). Finish those first.`);
  const isPath = typeof data.worktree === 'string' && data.worktree.includes('/');
  if (isPath) warnings.push('The "worktree" that the plan names is not used. For a new one, add --worktree.');
  return planOfItems(items, {
    title: /^# (.+)/m.exec(top.loose)?.[1] ?? (clip(objective.split(/\n|\.(?:\s|$)/, 1)[0] ?? '', 80) || name),
    context: [
      ...others.filter(({ tag }) => !RUNNER_TAGS.test(tag)).map(shown),
      ...loose,
      lineCount > 2 ? `\`\`\`yaml\n${textOf(lines, { start: 1, end: lineCount - 1 })}\n\`\`\`` : '',
    ],
    phasesAt: `the <${workTag}> blocks`,
    checks: [...proofs.flatMap(checksOf), ...checksIn(top.loose, 'notes', lineCount + 1)],
    manualChecks: [...setup.map((entry) => oneLine(`Set up ${entry}`)), ...proofs.map(criteriaOf).flatMap(unprovenIn)],
    settings: settingsIn(isPath ? { ...data, worktree: null } : data, warnings),
    sections,
    doubts,
    warnings,
  });
}

const hasTasks = (text: string): boolean =>
  text.includes('<task') && unfenced(text).some((line) => /^\s*(<tasks>\s*)?<task[ >]/.test(line));

export const gsd: Format = {
  name: 'GSD',
  owns: (text) =>
    (/<(action|verify|name)>/.test(text) && hasTasks(text)) || (/^<objective>/m.test(text) && /^<feature>/m.test(text)),
  read,
};
