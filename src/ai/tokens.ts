import type { ModelMessage } from 'ai';

const CHARACTERS_PER_TOKEN = 3.5;
/** The length of an image's or a file's data says little about its tokens. */
const TOKENS_PER_ATTACHMENT = 100;

export const sum = (numbers: number[]): number => numbers.reduce((total, one) => total + one, 0);

/** A guess from length, which errs on the high side for English. */
export const estimateTokens = (text: string): number => Math.ceil(text.length / CHARACTERS_PER_TOKEN);

export function estimateMessageTokens({ content }: ModelMessage): number {
  if (typeof content === 'string') return estimateTokens(content);
  return sum(
    content.map((part) => {
      if (part.type === 'image' || part.type === 'file') return TOKENS_PER_ATTACHMENT;
      return estimateTokens('text' in part ? part.text : JSON.stringify(part));
    }),
  );
}
