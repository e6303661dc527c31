import type { Ecosystem } from './ecosystem.js';

export const node: Ecosystem = { recognise: () => undefined };
