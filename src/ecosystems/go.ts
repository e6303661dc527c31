import type { Ecosystem } from './ecosystem.js';

export const go: Ecosystem = { recognise: () => undefined };
