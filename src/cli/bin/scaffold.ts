#!/usr/bin/env node
import { main } from '../main.js';

await main(['scaffold', ...process.argv.slice(2)]);
