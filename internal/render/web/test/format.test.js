import assert from 'node:assert/strict';
import test from 'node:test';
import {bytes, duration, inUnit, moment, number, percent, plural, position} from '../assets/format.js';

test('a figure keeps the digits that matter', () => {
  assert.deepEqual([0.1234, 9.94, 9.96, 12345.6].map(number), ['0.12', '9.9', '10', '12,346']);
  assert.deepEqual([0, 999, 25e3, 5e5, 999.6e6, 90e9, 600e9, -2e6].map(duration), ['0', '999 ns', '25 µs', '0.5 ms', '1 s', '90 s', '10 min', '-2 ms']);
  assert.deepEqual([999, 1024, 5 << 20].map(bytes), ['999 B', '1 kB', '5 MB']);
  assert.deepEqual([0, 0.0004, 0.0123, 0.0996, 1].map(percent), ['0%', '<0.1%', '1.2%', '10%', '100%']);
});

test('a moment differs from the next', () => {
  assert.deepEqual([moment(1.2345e9, 1e5), moment(2e6, 1e6), moment(1500, 100)], ['1.2345 s', '2 ms', '1.5 µs']);
});

test('words and units', () => {
  assert.deepEqual([plural(1.2, 'request'), plural(1200, 'request')], ['1 request', '1,200 requests']);
  assert.deepEqual(['milliseconds', 'bytes', 'count'].map(unit => inUnit(unit)(2048)), ['2 s', '2 kB', '2,048']);
  assert.deepEqual([{file: '/a/b.go', line: 3}, {file: 'b.go'}, {}].map(position), ['b.go:3', 'b.go', '']);
});
