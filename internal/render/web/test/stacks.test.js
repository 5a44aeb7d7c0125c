import assert from 'node:assert/strict';
import test from 'node:test';
import {Call, costs, filtered, neighbours, net} from '../assets/stacks.js';

const frames = ['main', 'a', 'b', 'leaf'].map(name => ({function: name}));
const stacks = [{frames: [0, 1, 3], value: 50}, {frames: [0, 2, 2, 3], value: 30}, {frames: [0, 2], value: 20, base: 70}];
const is = wanted => name => name === wanted;

test('a recursive function counts once in a stack', () => {
  assert.deepEqual(costs(frames, stacks, stack => stack.value).map(row => [row.flat, row.cum]), [[0, 100], [0, 50], [20, 50], [80, 80]]);
  assert.equal(costs(frames, stacks, net)[2].cum, -20);
});

test('a stack passes every wanted test and no unwanted one', () => {
  const values = (wanted, unwanted) => filtered(frames, stacks, wanted, unwanted).map(stack => stack.value);
  assert.deepEqual(values([undefined], [undefined]), [50, 30, 20]);
  assert.deepEqual(values([is('b'), is('leaf')], []), [30]);
  assert.deepEqual(values([is('main')], [is('a'), undefined]), [30, 20]);
});

test('callers and callees', () => {
  assert.deepEqual(neighbours(stacks, 3, -1), [{index: 1, value: 50}, {index: 2, value: 30}]);
  assert.deepEqual(neighbours(stacks, 2, 1), [{index: 2, value: 30}, {index: 3, value: 30}]);
});

test('a call is as wide as its larger side, from either end', () => {
  const children = inverted => {
    const root = new Call(-1, undefined, inverted);
    for (const stack of stacks) root.add(stack);
    return (inverted ? root : root.children[0]).children.map(call => [call.frame, call.size, call.path.length]);
  };
  assert.deepEqual(children(false), [[2, 100, 3], [1, 50, 3]]);
  assert.deepEqual(children(true), [[3, 80, 2], [2, 70, 2]]);
});
