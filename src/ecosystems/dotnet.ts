import type { Ecosystem } from './ecosystem.js';

export const dotnet: Ecosystem = { recognise: () => undefined };
