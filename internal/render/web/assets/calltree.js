// The routes, and the call tree of one of them.
import {bundle} from './api.js';
import {card, h, meter, swatch} from './dom.js';
import {short} from './format.js';
import {kindHues, stepName} from './parts.js';
import {table} from './table.js';

/** @typedef {{route: web.RouteTree, index: number, row?: report.TreeRow}} Line */

/** @param {string} text @param {number} share @param {report.TreeRow} row */
const timeCell = (text, share, row) => h('div', 'measured', h('span', '', text), meter([{share, colour: kindHues[row.kind ?? ''] ?? 'mist'}]));

/** @param {report.TreeRow} row */
function branch(row) {
  const through = row.through?.map(frame => short(frame.function));
  return h('div', {class: 'branch', title: row.frame?.source, style: {marginLeft: `${16 * (row.depth + 1)}px`}},
    through && h('div', {class: 'hint', title: through.join('\n')}, through.length > 2 ? `${through[0]} › ${through.length - 1} more ›` : `${through.join(' › ')} ›`),
    stepName(row, row.kind && swatch(kindHues[row.kind])));
}

/**
 * @param {web.RouteTree[]} routes
 * @param {{open: number, fn?: string, choose: (route: number, fn?: string) => void}} state
 */
export function callTreeCard(routes, {open, fn, choose}) {
  /** @type {Line[]} */
  const lines = routes.flatMap((route, index) => [{route, index}, ...index === open ? route.rows.map(row => ({route, index, row})) : []]);
  /** @param {Line} line */
  const name = ({route, index, row}) => row ? branch(row)
    : [h('span', 'twist', routes.length > 1 && (index === open ? '▾' : '▸')), h('b', '', route.name), ' ', h('span', 'hint', route.tally, route.tail !== routes[open].tail && ` · ${route.tail}`)];
  const element = card('Where each route’s time goes', `choose a route${bundle ? '' : ' or a function'} to see its requests`, table(lines, [
    {title: '', kind: 'wide', cell: name},
    {title: '', kind: 'number', cell: ({row}) => h('b', '', row?.count)},
    {title: 'typical', kind: 'figure', cell: ({route, row}) => row ? timeCell(row.typical, row.typical_share, row) : h('div', 'measured', h('b', '', route.typical))},
    {title: routes[open].tail, kind: 'figure', cell: ({route, row}) => row ? timeCell(row.slowest, row.slowest_share, row) : h('div', 'measured', h('b', '', route.slowest))},
  ], {
    height: '600px', chosen: ({row}) => Boolean(fn) && row?.frame?.function === fn,
    inert: ({row}) => Boolean(row && (bundle || !row.frame)), choose: ({index, row}) => choose(index, row?.frame?.function),
  }));
  element.id = 'routes';
  const onceShown = new ResizeObserver(() => {
    const box = element.querySelector('.scroll'), row = element.querySelector(`tbody tr:nth-child(${open + 1})`);
    if (!box?.clientHeight || !(row instanceof HTMLElement)) return;
    box.scrollTop = row.offsetTop - box.clientHeight / 3;
    onceShown.disconnect();
  });
  onceShown.observe(element);
  return element;
}
