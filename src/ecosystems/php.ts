import type { Ecosystem } from './ecosystem.js';

export const php: Ecosystem = { recognise: () => undefined };
