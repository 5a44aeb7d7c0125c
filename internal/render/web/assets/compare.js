// Before and after: the table of what changed, and a flame graph of the difference.
import {ask} from './api.js';
import {card, empty, fill, h, later, menu, segments} from './dom.js';
import {flameGraph, searchBox} from './flame.js';
import {inUnit} from './format.js';
import {notices} from './parts.js';
import {footprintNote, footprintOf, profileOptions} from './profiles.js';
import {go} from './route.js';
import {costs} from './stacks.js';
import {figure, table} from './table.js';

/** @type {Record<string, string>} */
const tones = {better: 'good', gone: 'good', worse: 'bad', new: 'bad'};

/** @param {render.ChangeTable} grid */
function tableCard({title, rows}) {
  // Which way is better is said once, unless the rows differ in it.
  const ways = new Set(rows.flatMap(row => row.better ?? [])), way = (/** @type {string | undefined} */ better) => better && h('span', 'hint way', `${better} is better`);
  /** @type {import('./table.js').Column<render.ChangeRow>[]} */
  const columns = [
    {title, heading: [title, ' ', ways.size === 1 && way([...ways][0])], kind: 'wide',
      cell: row => h('div', row.nested ? 'nested faint' : '', row.label, ' ', ways.size > 1 && way(row.better))},
    {title: 'Before', kind: 'number', cell: row => row.before},
    {title: 'After', kind: 'number', cell: row => row.after},
    {title: 'Change', kind: 'number', cell: row => h('b', tones[row.verdict] ?? '', row.change)},
  ];
  if (rows.some(row => row.verdict)) {
    columns.push({title: 'Verdict', kind: 'number', cell: row => [h('span', 'hint', row.p, ' '), row.verdict && h('span', `badge ${tones[row.verdict] ?? ''}`, row.verdict)]});
  }
  return h('section', 'card titled', table(rows, columns));
}

/** @param {string} profile @param {Record<string, string | undefined>} params @param {HTMLElement} controls */
async function difference(profile, params, controls) {
  const footprint = footprintOf(params), each = await ask('diff', {profile, footprint});
  const {flame, per, footprintBefore, benchmark, ops} = each.find(one => one.benchmark === params.benchmark) ?? each[0];
  const frames = flame.frames ?? [], stacks = flame.stacks ?? [], format = (/** @type {number} */ value) => inUnit(flame.unit)(value / (ops ?? 1));
  if (benchmark) controls.before(menu('Benchmark', each.map(one => [one.benchmark ?? '', one.benchmark ?? '']), benchmark, name => go({benchmark: name, zoom: ''})));
  const note = footprintNote(footprint, !!(footprintBefore || flame.footprint) && `${format(footprintBefore ?? 0)} before and ${format(flame.footprint ?? 0)} after`);
  if (!stacks.length) return [empty('Neither side has samples of this kind', 'Choose another profile.'), h('p', 'centred', note)];
  const graph = flameGraph(frames, stacks, {format, total: flame.total, inverted: params.show === 'inverted', differential: true, zoom: params.zoom});
  const before = costs(frames, stacks, stack => stack.base ?? 0), list = h('div');
  const rows = costs(frames, stacks, stack => stack.value).map((after, i) => ({...after, before: before[i]}));
  /** @param {string} title @param {(row: (typeof rows)[number]) => number} of @returns {import('./table.js').Column<(typeof rows)[number]>} */
  const change = (title, of) => ({title, kind: 'number', by: row => Math.abs(of(row)),
    cell: row => of(row) ? h('span', of(row) > 0 ? 'bad' : 'good', of(row) > 0 && '+', format(of(row))) : '–'});
  controls.prepend(searchBox(params.search ?? '', frames, {profile, before: 1}, matches => {
    graph.search(matches);
    fill(list, table(rows.filter(row => matches?.(row.frame.function) ?? true), [
      {title: 'Function', kind: 'wide', cell: row => h('code', {title: row.frame.function}, row.frame.short)},
      figure('Total before', row => row.before.cum, format), figure('Total after', row => row.cum, format),
      change('Change', row => row.cum - row.before.cum), change('Change in self', row => row.flat - row.before.flat),
    ], {sort: 'Change in self', height: '260px', choose: row => graph.select(row.index)}));
  }));
  const scaling = ops ? 'Figures are per iteration.' : per ? `Before is scaled to as many ${per} as after.` : 'Neither side is scaled.';
  return [h('div', 'bar', h('span', 'hint', scaling, ' A stack is as wide as its larger side.'), h('span', 'push', note)), graph.element, list];
}

/** @param {web.Summary} summary @param {Record<string, string | undefined>} params */
export function compareView({comparison, diffs, first_diff: first}, params) {
  if (!comparison) {
    return h('div', 'card', empty('Nothing to compare with', 'Give the evidence from before a change too, to see what got better and what got worse.', 'lagwhy view --base before.lagwhy after.lagwhy'));
  }
  const profile = params.profile ?? first ?? '';
  const controls = h('div', 'bar push', segments('Show', [['', 'Flame graph'], ['inverted', 'Inverted']], params.show ?? '', show => go({show, zoom: ''})));
  return [
    h('div', 'heading', h('h1', '', comparison.summary), h('p', 'faint', `${comparison.title} · ${comparison.basis}. The other views show the after side.`)),
    notices(comparison.gate), notices(comparison.warnings),
    h('div', 'columns', comparison.metrics?.map(tableCard),
      comparison.fates && card('Findings', null, h('dl', 'terms', comparison.fates.map(one => [
        h('dt', '', h('span', `badge ${tones[one.fate] ?? ''}`, one.fate)), h('dd', '', h('div', '', one.summary), h('div', 'hint', `${one.severity}: ${one.detail}`))]))),
      comparison.trust?.map(note => h('p', 'hint', note))),
    diffs ? card('Difference', [segments('Profile', profileOptions(diffs), profile, name => go({profile: name, zoom: ''})), controls], later('Reading the profiles', difference(profile, params, controls)))
      : h('div', 'card', empty('No flame graph of the difference', 'It takes a profile of the same kind on both sides.')),
    comparison.moves && h('div', 'halves', comparison.moves.map(tableCard)),
  ];
}
