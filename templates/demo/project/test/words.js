import assert from 'node:assert';
import test from 'node:test';
import { words } from '../words.js';

test('splits at spaces', () => assert.deepEqual(words('a  b'), ['a', 'b']));
