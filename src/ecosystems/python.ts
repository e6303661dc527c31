import type { Ecosystem } from './ecosystem.js';

export const python: Ecosystem = { recognise: () => undefined };
