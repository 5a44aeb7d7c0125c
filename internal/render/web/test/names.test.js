import assert from 'node:assert/strict';
import {readFileSync} from 'node:fs';
import test from 'node:test';
import {identity, matching, short} from '../assets/names.js';

const {functions, patterns} = JSON.parse(readFileSync(new URL('../../../analysis/profileview/testdata/names.json', import.meta.url)));

test('names are written as Go writes them', () => {
  for (const want of functions) assert.deepEqual({function: want.function, identity: identity(want.function), short: short(want.function)}, want);
});

test('patterns choose what they do in Go', () => {
  for (const [pattern, want] of Object.entries(patterns)) assert.deepEqual(matching(functions, pattern, false), want.map(i => functions[i].function), pattern);
});

test('files count only where they are asked for', () => {
  const frames = [{function: 'main.a', file: '/src/store.go'}];
  assert.deepEqual([matching(frames, 'store.go', true), matching(frames, 'store.go', false)], [['main.a'], []]);
});

test('what is neither a pattern nor a part of a name is an error', () => assert.throws(() => matching(functions, 'nothing(', false), /not a regular expression/));
