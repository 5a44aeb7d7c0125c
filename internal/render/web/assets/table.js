// A table that sorts by any column, and whose rows can be chosen with the pointer or the keys.
import {fill, h} from './dom.js';
import {number} from './format.js';
import {forTab} from './kept.js';

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {Child} [heading] in place of the title
 * @property {(row: Row) => Child} cell
 * @property {(row: Row) => number | string} [by] makes it sortable
 * @property {string} [kind] the cells' class
 */

/** A sortable column of figures. @template Row @param {string} title @param {(row: Row) => number} by @param {(value: number) => string} format @returns {Column<Row>} */
export function figure(title, by, format) {
  return {title, by, kind: 'number', cell: row => by(row) ? format(by(row)) : h('span', 'faint', '–')};
}

/**
 * @template Row
 * @param {Row[]} rows
 * @param {Column<Row>[]} columns
 * @param {{sort?: string, height?: string, none?: string, choose?: (row: Row) => void, chosen?: (row: Row) => boolean, inert?: (row: Row) => boolean}} [options]
 */
export function table(rows, columns, options = {}) {
  const page = 100, element = h('div', {class: 'scroll', style: {maxHeight: options.height ?? ''}});
  // A table is known by its page and its headings, and its order is kept as a sign and a title.
  const name = `sort ${location.pathname} ${columns.map(column => column.title)}`, order = forTab.get(name) ?? `+${options.sort}`;
  let sorted = columns.find(column => column.title === order.slice(1)), reversed = order[0] === '-', limit = page;

  /** @param {Column<Row>} column @param {number} i */
  function heading(column, i) {
    const sort = () => {
      [sorted, reversed] = [column, sorted === column && !reversed];
      forTab.set(name, `${reversed ? '-' : '+'}${column.title}`);
      draw();
      element.querySelectorAll('th')[i].querySelector('button')?.focus();
    };
    const falling = (typeof column.by?.(rows[0]) === 'number') !== reversed;
    return h('th', {class: column.kind === 'number' && 'number', 'aria-sort': sorted === column && (falling ? 'descending' : 'ascending')},
      column.by ? h('button', {onclick: sort}, column.title) : column.heading ?? column.title);
  }

  /** @param {Row} row */
  function line(row) {
    const tr = h('tr', '', columns.map(column => h('td', column.kind ?? '', column.cell(row))));
    const {choose} = options;
    if (!choose || options.inert?.(row)) return tr;
    tr.tabIndex = -1;
    tr.ariaCurrent = options.chosen?.(row) ? 'true' : null;
    tr.onclick = () => {
      element.querySelector('[aria-current]')?.removeAttribute('aria-current');
      tr.ariaCurrent = 'true';
      choose(row);
    };
    tr.onkeydown = event => {
      const all = [...element.querySelectorAll('tr[tabindex]')], by = event.key === 'ArrowDown' ? 1 : event.key === 'ArrowUp' ? -1 : NaN;
      const next = all[all.indexOf(tr) + by];
      if (event.key === 'Enter') tr.click();
      if (!(next instanceof HTMLElement)) return;
      event.preventDefault();
      next.focus();
    };
    return tr;
  }

  function draw() {
    const by = sorted?.by;
    const ordered = !by ? rows : rows.toSorted((a, b) => {
      const [x, y] = [by(a), by(b)];
      return (reversed ? -1 : 1) * (typeof x === 'number' ? Number(y) - x : x.localeCompare(String(y)));
    });
    const more = () => {
      limit *= 4;
      draw();
    };
    fill(element, rows.length && h('table', '', h('thead', '', h('tr', '', columns.map(heading))), h('tbody', '', ordered.slice(0, limit).map(line))),
      !rows.length && h('p', 'hint padded', options.none ?? 'None.'),
      rows.length > limit && h('p', 'padded', h('button', {onclick: more}, `Show more of ${number(rows.length)}`)));
    element.querySelector('tr[tabindex]')?.setAttribute('tabindex', '0');
  }
  draw();
  return element;
}
