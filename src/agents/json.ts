// Streams come from other programs and change between versions, so every field is read defensively.

export type Json = Record<string, unknown>;

export const object = (value: unknown): Json => (typeof value === 'object' && value !== null ? (value as Json) : {});
export const text = (value: unknown): string => (typeof value === 'string' ? value : '');
export const count = (value: unknown): number => (typeof value === 'number' ? value : 0);
export const list = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

export function parseJsonObject(line: string): Json | undefined {
  if (!line.trimStart().startsWith('{')) return undefined;
  try {
    return object(JSON.parse(line));
  } catch {
    return undefined;
  }
}

const TELLING_KEYS = ['command', 'cmd', 'pattern', 'file_path', 'filePath', 'path', 'url', 'query', 'description'];

/** The one argument of a tool call that a person wants to see. */
export function toolInput(input: unknown): string {
  return (
    TELLING_KEYS.map((key) => text(object(input)[key])).find(Boolean) ?? (text(input) || JSON.stringify(input ?? {}))
  );
}
