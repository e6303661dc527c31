import type { Ecosystem } from './ecosystem.js';

export const cmake: Ecosystem = { recognise: () => undefined };
