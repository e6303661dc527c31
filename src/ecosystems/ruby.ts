import type { Ecosystem } from './ecosystem.js';

export const ruby: Ecosystem = { recognise: () => undefined };
