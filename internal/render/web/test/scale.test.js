import assert from 'node:assert/strict';
import test from 'node:test';
import {intoSight, linear, logarithmic} from '../assets/scale.js';

test('a linear scale goes both ways, with round ticks', () => {
  const x = linear(10, 110, 200, 400);
  assert.deepEqual([x.at(60), x.value(300), x.ticks(5)], [300, 60, [20, 40, 60, 80, 100]]);
  assert.deepEqual(linear(0, 3000, 0, 1, true).ticks(3), [0, 1024, 2048]);
  assert.equal(linear(5, 5, 0, 100).at(5), 0);
});

test('a logarithmic scale has ticks however narrow it is', () => {
  const y = logarithmic(10, 1000, 200, 0);
  assert.deepEqual([y.at(100), y.at(0), y.value(0), y.ticks(3)], [100, 200, 1000, [10, 100, 1000]]);
  assert.ok(logarithmic(110, 140, 200, 0).ticks(5).length > 1);
});

test('scrolling is the least that brings the start into sight', () => {
  assert.deepEqual([[120, 140], [60, 80], [290, 330], [150, 900]].map(([top, bottom]) => intoSight(top, bottom, 100, 300)), [0, -40, 30, 50]);
});
