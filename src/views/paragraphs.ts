import { isTerminal, type Line, paint, print } from './style.js';

/** Shows a summary. Its last paragraph is the next step, and stands outside the frame so that it can be copied. */
export async function showParagraphs(title: string | undefined, paragraphs: readonly Line[][]): Promise<void> {
  if (!isTerminal()) return print([...(title ? [title] : []), ...paragraphs.flatMap((lines) => ['', ...lines])]);
  const { intro, log, outro } = await import('@clack/prompts');
  const painted = paragraphs.map((lines) => lines.map((line) => paint(line)).join('\n'));
  if (title) intro(paint({ text: title, tone: 'bold' }));
  for (const paragraph of painted.slice(0, -1)) log.message(paragraph);
  outro(painted.at(-1));
}
