// Finds secrets by the shapes of well-known keys.

/** Shapes that secretlint's preset lacks, or knows only in one exact length. */
const MORE_SHAPES = new RegExp(
  [
    '-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----(?=\\\\n|.?$)(?:[\\w+/=\\s\\\\]{40,})?',
    '(?:AKIA|ASIA)[0-9A-Z]{16}',
    'glpat-[\\w-]{20,}',
    'sk-(?:ant|proj)-[\\w-]{30,}',
    '[sr]k_live_[A-Za-z0-9]{20,}',
    'AIza[\\w-]{35}',
    ':_authToken=[A-Za-z0-9][\\w-]*',
    'https://(?:hooks\\.slack\\.com|discord(?:app)?\\.com/api/webhooks|ntfy\\.sh)/[\\w/-]{8,}',
  ].join('|'),
  'gm',
);

/** Skips placeholder keys in documentation, and logins to local databases such as a Compose file has. */
const HARMLESS = /example|x{8}|@(?:[\w-]+|127\.[\d.]+|0\.0\.0\.0|[\w.-]+\.(?:test|local|invalid))(?:[:/?"'\s]|$)/i;

/** Join many texts into one call, because each call of secretlint leaks entries in its profiler. */
export async function shapedSecretsIn(text: string): Promise<string[]> {
  if (text.trim() === '') return [];
  const [{ lintSource }, { rules }] = await Promise.all([
    import('@secretlint/core'),
    import('@secretlint/secretlint-rule-preset-recommend'),
  ]);
  // Only scanners are used. The filter rule would let an agent switch the check off with a comment.
  const scanners = rules.filter(({ meta }) => meta.type === 'scanner').map((rule) => ({ id: rule.meta.id, rule }));
  const { messages } = await lintSource({
    source: { content: text, filePath: 'text', contentType: 'text' },
    options: { config: { rules: scanners } as Parameters<typeof lintSource>[0]['options']['config'] },
  });
  // Some rules mark only the start of a key.
  const found = messages.map(({ range: [from, to] }) => text.slice(from, to) + /^[\w+/=-]*/.exec(text.slice(to))?.[0]);
  return [...new Set([...found, ...(text.match(MORE_SHAPES) ?? [])])].filter((secret) => !HARMLESS.test(secret));
}
