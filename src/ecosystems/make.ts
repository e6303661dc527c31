import type { Ecosystem } from './ecosystem.js';

export const make: Ecosystem = { recognise: () => undefined };
