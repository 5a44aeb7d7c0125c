// Who waits for whom in a deadlock: a box for each group of goroutines, and an arrow to those that it waits for.
import {card, h} from './dom.js';
import {plural, short} from './format.js';
import {place, sourceLine} from './parts.js';

/** @type {Record<string, string>} */
const parts = {cycle: 'In the cycle', cause: 'Cause', victim: 'Victim'};

// A box takes two rows of the grid, so that an arrow can run from the middle of one box to that of another.

/** @param {report.WaitGraph} graph @param {report.WaitNode} node @param {number} i */
function box({nodes, edges}, node, i) {
  return h('div', {class: `party ${node.part}`, style: {gridRow: `${2 * i + 1} / span 2`}},
    h('div', 'bar', h('span', node.part === 'victim' ? 'badge' : 'badge bad', parts[node.part]), place(node), h('span', 'hint push', plural(node.count, 'goroutine'))),
    sourceLine(node),
    h('p', 'hint', node.doing, edges.filter(edge => edge.from === i).map(edge => [' → ', h('code', '', short(nodes[edge.to].function)), `, ${edge.label}`])));
}

/** @param {report.WaitEdge} edge @param {number} column */
function arrow({from, to, cycle, guessed}, column) {
  const gridRow = from === to ? `${2 * from + 1} / span 2` : `${2 * Math.min(from, to) + 2} / ${2 * Math.max(from, to) + 2}`;
  const kinds = ['arrow', from === to ? 'up loop' : from < to ? 'down' : 'up', cycle && 'cycle', guessed && 'guessed'];
  return h('div', {'class': kinds.filter(Boolean).join(' '), 'aria-hidden': 'true', 'style': {gridRow, gridColumn: `${column} / -2`}});
}

/** @param {string} summary of the finding @param {report.WaitGraph} graph */
export function waitsCard(summary, graph) {
  const longestFirst = graph.edges.toSorted((a, b) => Math.abs(b.from - b.to) - Math.abs(a.from - a.to));
  return card('Who waits for whom', summary, h('div', {class: 'waits', style: {gridTemplateColumns: `repeat(${longestFirst.length + 1}, 14px) minmax(0, 1fr)`}},
    graph.nodes.map((node, i) => box(graph, node, i)), longestFirst.map((edge, i) => arrow(edge, i + 1))));
}
