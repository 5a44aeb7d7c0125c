import assert from 'node:assert/strict';
import test from 'node:test';
import {readJSON} from '../assets/json.js';
import {holds} from '../assets/region.js';
import {withSpans} from '../assets/spans.js';

test('Go’s nulls are empty lists, at any depth', async () => {
  assert.deepEqual(await readJSON(new Response('{"a": null, "b": [{"c": null}], "d": [0, 1]}')), {a: [], b: [{c: []}], d: [0, 1]});
});

test('a packed time may pass 32 bits', () => {
  const packed = btoa(String.fromCharCode(128, 128, 128, 128, 128, 1, 5, 1, 0, 0, 1, 0, 3, 7, 0, 0, 0, 0, 0));
  const [span] = withSpans({activities: ['running', 'sync'], lanes: [{spans: packed}]}).lanes[0].spans;
  assert.deepEqual([span.start, span.end - span.start, span.longest, span.activity, span.proc, span.row, span.cut, span.goroutine], [2 ** 35, 5, 5, 'sync', -1, 1, true, 7]);
});

test('an unfinished request is in a region by its start alone', () => {
  const region = {from: 10, to: 20, low: 1, high: 2};
  assert.deepEqual([{start: 15, latency: 2}, {start: 21, latency: 2}, {start: 15, latency: 2, unfinished: true}].map(request => holds(region, request)), [true, false, false]);
  assert.ok(holds({...region, unfinished: true}, {start: 15, latency: 99, unfinished: true}));
});
