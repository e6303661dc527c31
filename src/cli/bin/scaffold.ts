#!/usr/bin/env node
import { main } from '../main.js';

void main(['scaffold', ...process.argv.slice(2)]);
