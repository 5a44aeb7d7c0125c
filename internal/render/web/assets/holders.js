// Who keeps the heap: a flame graph of paths, the holders, and the source of the one that is chosen.
import {ask} from './api.js';
import {card, fill, h, later} from './dom.js';
import {flameGraph} from './flame.js';
import {bytes, number, position} from './format.js';
import {place, sourceLine} from './parts.js';
import {link} from './route.js';
import {figure, table} from './table.js';

/** @param {number} growth */
const signed = growth => `${growth > 0 ? '+' : ''}${bytes(growth)}`;

/** @param {Pick<web.HolderStep, 'path' | 'type' | 'bytes' | 'objects' | 'declared'>} step @param {report.Holder | undefined} holder that it is in */
function details(step, holder) {
  return [
    h('p', '', h('code', {style: {overflowWrap: 'anywhere'}}, step.path)),
    h('p', 'hint', [step.type, `${bytes(step.bytes)} in ${number(step.objects)} objects`].filter(Boolean).join(' · ')),
    step.declared ? [h('p', '', 'Declared as ', place(step.declared)), sourceLine(step.declared)] : h('p', 'hint', 'Its declaration is not at hand.'),
    holder?.pinned_bytes ? h('p', 'hint', `${bytes(holder.pinned_bytes)} is pinned by small strings or slices.`) : null,
    holder?.spare_bytes ? h('p', 'hint', `${bytes(holder.spare_bytes)} is spare capacity.`) : null,
    (holder?.allocated_in ?? []).map(site => h('p', '', `${bytes(site.bytes)} allocated in `,
      h('a', {href: link('profiles', {profile: 'heap', fn: site.function})}, place(site)))),
  ];
}

/** @param {report.Holder[]} holders @param {report.Held} held @param {Answer<'holders'>} tree @param {string | undefined} zoom */
function explore(holders, held, tree, zoom) {
  const steps = tree.steps ?? [], compared = held.growth_bytes !== undefined, chosen = h('div', {id: 'holder', class: 'side'});
  const flame = flameGraph(tree.frames ?? [], tree.stacks ?? [], {
    format: bytes, total: held.reachable_bytes, inverted: false, differential: compared, zoom,
    choose(i) {
      flame.select(i);
      fill(chosen, details(steps[i], holders.find(holder => holder.path === steps[i].holder)));
    },
  });
  /** @param {report.Holder} holder */
  function choose(holder) {
    flame.select(steps.findIndex(step => step.holder === holder.path));
    fill(chosen, details(holder, holder));
  }
  if (holders.length) choose(holders[0]);
  /** @type {import('./table.js').Column<report.Holder>[]} */
  const columns = [
    {title: 'Holder', kind: 'wide', cell: holder => h('span', {class: 'place', title: holder.path}, h('code', '', holder.name), ' ', h('span', 'hint', position(holder.declared ?? {})))},
    figure('Size', holder => holder.bytes, bytes), figure('Objects', holder => holder.objects, number),
  ];
  if (compared) columns.push(figure('Growth', holder => holder.growth_bytes ?? 0, signed));
  return [flame.element, h('p', 'hint', tree.sentence),
    h('div', 'halves', table(holders, columns, {sort: 'Size', height: '260px', choose, chosen: holder => holder === holders[0]}), chosen)];
}

/** @param {report.Holder[]} holders @param {report.Held} held @param {string | undefined} zoom */
export function holdersCard(holders, held, zoom) {
  const growth = held.growth_bytes === undefined ? '' : `; ${signed(held.growth_bytes)} since the first inspection`;
  return card('Who keeps the heap', `each path from a variable or a frame${growth}`,
    later('Reading the paths', ask('holders').then(tree => explore(holders, held, tree, zoom))));
}
