#!/usr/bin/env node
import { main } from '../main.js';

void main(process.argv.slice(2));
