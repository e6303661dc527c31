import type { Ecosystem } from './ecosystem.js';

export const rust: Ecosystem = { recognise: () => undefined };
