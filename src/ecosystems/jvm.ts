import type { Ecosystem } from './ecosystem.js';

export const jvm: Ecosystem = { recognise: () => undefined };
