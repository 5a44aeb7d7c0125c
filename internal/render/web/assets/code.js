// Source and machine code, with the cost of each line.
import {empty, h} from './dom.js';
import {most, position, short} from './format.js';

/** @typedef {profileview.Cost & {margin: string, text: string, remark?: boolean}} CodeLine */

/** @param {CodeLine[]} lines @param {(value: number) => string} format */
function annotated(lines, format) {
  const hottest = most(lines, line => Math.abs(line.cum));
  const rows = lines.map(line => h('tr', {
    class: line.remark && 'remark',
    style: {background: line.cum ? `color-mix(in srgb, var(--amber) ${6 + 30 * Math.abs(line.cum) / hottest}%, transparent)` : ''},
  }, [line.flat, line.cum].map(value => h('td', 'number', value !== 0 && format(value))), h('td', 'number faint', line.margin), h('td', 'text', line.text)));
  const element = h('div', 'scroll code', h('table', 'mono',
    h('thead', '', h('tr', '', h('th', 'number', 'Self'), h('th', 'number', 'Total'), h('th'), h('th'))), h('tbody', '', rows)));
  const onceShown = new ResizeObserver(() => {
    if (!element.clientHeight) return;
    element.scrollTop = (rows[lines.findIndex(line => Math.abs(line.cum) === hottest)]?.offsetTop ?? 0) - element.clientHeight / 2;
    onceShown.disconnect();
  });
  onceShown.observe(element);
  return element;
}

/** @param {profileview.Listing[]} listings @param {(value: number) => string} format */
export function sourceCode(listings, format) {
  if (!listings.length) return empty('No source lines', 'The profile gives this function no line with a cost.');
  return listings.map(listing => h('div', 'side',
    listing.note ? h('p', 'notice', listing.note) : h('p', {class: 'hint', title: listing.file}, position(listing)),
    annotated((listing.lines ?? []).map(line => ({...line, margin: String(line.line), text: line.text ?? ''})), format)));
}

/** @param {profileview.Routine[]} routines @param {(value: number) => string} format */
export function machineCode(routines, format) {
  if (!routines.length) return empty('No machine code', 'The binary has no code of this function with a cost.');
  return routines.map(routine => h('div', 'side', h('p', 'hint', `in ${short(routine.function)}`), annotated(routine.blocks.flatMap(block => [
    {flat: 0, cum: 0, margin: '', remark: true, text: [position(block), block.inlined && `(${short(block.inlined)})`, block.text?.trim()].filter(Boolean).join('  ')},
    ...block.instructions.map(instruction => ({...instruction, margin: instruction.address.toString(16)})),
  ]), format)));
}
