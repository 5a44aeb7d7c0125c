// Profiles: a flame graph or a call graph, the table of functions, and one function in detail.
import {ask, bundle, matcher} from './api.js';
import {machineCode, sourceCode} from './code.js';
import {card, empty, fill, h, later, menu, meter, segments, swatch} from './dom.js';
import {flameGraph, origins, searchBox} from './flame.js';
import {inUnit, percent, sum} from './format.js';
import {callGraph} from './graph.js';
import {identity, short} from './names.js';
import {chip, notices} from './parts.js';
import {go, link, remember} from './route.js';
import {costs, filtered, neighbours, net} from './stacks.js';
import {figure, table} from './table.js';

/** @type {Record<string, [title: string, meaning: string] | undefined>} */
const kinds = {
  cpu: ['CPU', 'Time on a processor'],
  heap: ['Heap', 'Memory in use, by where it was allocated'],
  allocs: ['Allocations', 'Memory allocated, whether or not it is still in use'],
  block: ['Block', 'Time spent waiting on locks and channels'],
  mutex: ['Mutex', 'Time that others waited for a lock, by where it was released'],
  goroutine: ['Goroutines', 'Where each goroutine was'],
  goroutineleak: ['Leaks', 'Goroutines that nothing can wake'],
  threadcreate: ['Threads', 'Where threads were made'],
  kernel: ['Kernel', 'Time on a processor, with stacks that go on through C and the kernel'],
  net: ['Network', 'Time waiting for the network, from the trace'],
  sync: ['Sync', 'Time waiting on locks and channels, from the trace'],
  syscall: ['System calls', 'Time in system calls, from the trace'],
  sched: ['Scheduler', 'Time waiting for a processor, by who woke the goroutine'],
};

/** @param {string[]} names */
export const profileOptions = names => names.map(name => [name, kinds[name]?.[0] ?? 'Other']);

/** Whether the URL asks for lagwhy's footprint, which a file does not hold. @param {Record<string, string | undefined>} params */
export const footprintOf = params => bundle ? undefined : params.footprint;

/** Says whether what collecting cost is shown, with the way to change that. @param {string | undefined} shown @param {string | false} leftOut how much */
export function footprintNote(shown, leftOut) {
  if (!shown && !leftOut) return null;
  return h('span', {class: 'hint', id: 'footprint', title: 'What collecting this evidence cost: the pprof handlers, the tracer and the agent'},
    shown ? 'with lagwhy’s footprint ' : `without lagwhy’s footprint of ${leftOut} `,
    !bundle && h('button', {onclick: () => go({footprint: shown ? '' : 1, zoom: ''})}, shown ? 'Hide' : 'Show'));
}

/** @param {profileview.FlameFrame} frame */
const functionName = frame => h('span', {title: frame.function}, swatch(origins[frame.origin].colour), h('code', '', frame.short));

/** @param {web.Summary} summary @param {Record<string, string | undefined>} params */
export function profilesView({profiles}, params) {
  if (!profiles) {
    return h('div', 'card', empty('No profiles to show', 'Give lagwhy view a pprof profile or a trace. This takes every kind from a service that imports net/http/pprof:', 'lagwhy diagnose localhost:6060'));
  }
  const profile = params.profile ?? profiles[0], controls = h('div', 'bar'), {only, without} = params;
  return [
    h('div', 'bar', segments('Profile', profileOptions(profiles), profile, name => { location.hash = link('profiles', {profile: name, show: params.show, footprint: params.footprint}); }),
      h('div', 'bar push', controls,
        only && chip(`only ${short(only)}`, () => go({only: '', zoom: ''})),
        without && chip(`without ${short(without)}`, () => go({without: '', zoom: ''})),
        filterBox('focus', 'Focus', params.focus, 'Keep only stacks with this function, or that match this regular expression'),
        filterBox('ignore', 'Ignore', params.ignore, 'Drop stacks with this function, or that match this regular expression'))),
    later('Reading the profile', explore(profile, params, controls)),
  ];
}

/** Tests for one function, whatever its type arguments. @param {string | undefined} wanted */
const isFunction = wanted => wanted ? (/** @type {string} */ name) => identity(name) === identity(wanted) : undefined;

/** @param {'focus' | 'ignore'} name @param {string} title @param {string | undefined} value @param {string} meaning */
function filterBox(name, title, value, meaning) {
  const apply = () => input.value !== input.defaultValue && go({[name]: input.defaultValue = input.value, zoom: ''});
  const input = h('input', {id: name, type: 'search', value, placeholder: title, title: meaning, 'aria-label': meaning, class: value && 'active',
    onfocusout: apply, onkeydown: (/** @type {KeyboardEvent} */ event) => event.key === 'Enter' && apply(), oninput: () => input.value || apply()});
  return input;
}

/** @param {string} profile @param {Record<string, string | undefined>} params @param {HTMLElement} controls */
async function explore(profile, params, controls) {
  const {sample, label, focus, ignore, only, without} = params, footprint = footprintOf(params), snapshot = bundle ? undefined : params.snapshot;
  const {flame, samples, snapshots, labels, warnings} = await ask('profile', {profile, snapshot, sample, label, footprint});
  const frames = flame.frames ?? [], format = inUnit(flame.unit), filtering = label || focus || ignore || only || without;
  const [wanted, unwanted] = await Promise.all([focus, ignore].map(pattern => matcher(pattern, frames, {profile, snapshot, files: 1})));
  const stacks = filtered(frames, flame.stacks ?? [], [wanted, isFunction(only)], [unwanted, isFunction(without)]);
  // A file holds call graphs and listings of the whole profile only.
  const query = bundle ? {profile, sample} : {profile, snapshot, sample, label, focus, ignore, only, without, footprint};
  const unfiltered = () => bundle && filtering && h('p', 'hint', 'In a saved page, this covers the whole profile, without the filters.');
  const offered = labels?.filter(one => !bundle || (!sample && bundle.replies[`profile&label=${one.filter}&profile=${profile}`]));
  fill(controls,
    !bundle && snapshots && menu('Snapshot', [['', 'Choose a snapshot'], ...snapshots.map(name => [name, name])], snapshot ?? '', name => go({snapshot: name, label: '', zoom: ''})),
    samples.length > 1 && menu('Sample type', samples.map((name, i) => [i ? name : '', name]), sample ?? '', name => go({sample: name, label: '', zoom: ''})),
    offered?.length && menu('Label', [['', 'All labels'], ...offered.map(one => [one.filter, `${one.text} (${percent(one.total / flame.total)})`])], label ?? '', one => go({label: one, zoom: ''})));
  const note = footprintNote(footprint, !!flame.footprint && format(flame.footprint));
  if (!flame.total && flame.footprint) {
    return h('div', 'card', empty('The program itself has no samples here', 'All that this profile holds came of collecting the evidence.'), h('p', 'centred', note));
  }
  if (!stacks.length) return h('div', 'card', whyEmpty(profile, flame.total > 0));

  const rows = costs(frames, stacks, net).filter(row => row.cum).sort((a, b) => b.cum - a.cum), list = h('div'), detail = h('div', 'fills');
  const byFlat = rows.toSorted((a, b) => b.flat - a.flat);
  let chosen = rows.find(row => row.frame.function === params.fn) ?? rows.find(row => isFunction(params.fn)?.(row.frame.function)) ?? byFlat[0];
  let tab = params.tab ?? (params.fn ? 'source' : 'calls');
  /** @type {import('./stacks.js').Matches | undefined} */
  let searched;
  const show = params.show ?? 'flame';
  const graph = show === 'graph' ? callGraph(await ask('graph', query), name => choose(frames.findIndex(frame => frame.function === name))) : undefined;
  const flames = graph ? undefined : flameGraph(frames, stacks, {format, total: flame.total, inverted: show === 'inverted', zoom: params.zoom, choose});

  /** @param {number} index @param {boolean} [inList] */
  function choose(index, inList) {
    chosen = rows.find(row => row.index === index) ?? chosen;
    remember({fn: chosen.frame.function, tab});
    drawDetail();
    if (!inList) drawList();
  }

  function drawList() {
    fill(list, table(rows.filter(row => searched?.(row.frame.function) ?? true), [
      figure('Self', row => row.flat, format), figure('Self %', row => row.flat / flame.total, percent),
      figure('Total', row => row.cum, format), figure('Total %', row => row.cum / flame.total, percent),
      {title: 'Function', kind: 'wide', by: row => row.frame.short, cell: row => functionName(row.frame)},
    ], {sort: 'Self', height: '470px', none: 'No function matches the search.', choose: row => choose(row.index, true), chosen: row => row === chosen}));
  }

  /** @param {string} title @param {number} step @param {string} none */
  const calls = (title, step, none) => table(neighbours(stacks, chosen.index, step), [
    {title, kind: 'wide', cell: call => functionName(frames[call.index])},
    {title: '', cell: call => meter([{share: call.value / chosen.cum, colour: 'grey'}])},
    figure('Total', call => call.value, format), figure('Share', call => call.value / chosen.cum, percent),
  ], {sort: 'Total', height: '210px', none, choose: call => choose(call.index)});

  function drawDetail() {
    const {frame} = chosen, about = {...query, function: frame.function};
    flames?.select(chosen.index);
    graph?.select(frame.function);
    /** @param {string} name */
    const showTab = name => {
      remember({tab: tab = name});
      drawDetail();
      document.getElementById(`Detail-${name}`)?.focus({preventScroll: true});
    };
    fill(detail, card(frame.short, `${format(chosen.cum)} in total, ${chosen.flat ? format(chosen.flat) : 'none'} in itself`,
      h('div', 'bar', segments('Detail', [['calls', 'Callers and callees'], ['source', 'Source'], ['code', 'Disassembly']], tab, showTab),
        h('button', {class: 'push', onclick: () => go({only: identity(frame.function), zoom: ''})}, 'Focus'),
        h('button', {onclick: () => go({without: identity(frame.function), zoom: '', fn: ''})}, 'Ignore')),
      tab !== 'calls' && unfiltered(),
      tab === 'source' ? later('Finding the source', ask('source', about).then(listings => sourceCode(listings, format)))
        : tab === 'code' ? later('Disassembling', ask('disassembly', about).then(routines => machineCode(routines, format)))
          : [calls('Called by', -1, 'It has no caller: goroutines start here.'), calls('Calls', 1, 'It calls nothing that has a cost.')]));
  }
  drawDetail();

  const selected = sum(stacks, net);
  return [
    notices(warnings),
    card(kinds[profile]?.[1] ?? flame.sample, [
      h('span', 'hint', filtering ? `${format(selected)} of ${format(flame.total)} (${percent(selected / flame.total)}) passes the filters` : format(selected)),
      note,
      h('div', 'bar push', searchBox(params.search ?? '', frames, {profile, snapshot}, matches => {
        (flames ?? graph)?.search(searched = matches);
        drawList();
      }), segments('Show', [['flame', 'Flame graph'], ['inverted', 'Inverted'], ['graph', 'Call graph']], show, name => go({show: name, zoom: ''}))),
    ], graph && unfiltered(), (flames ?? graph)?.element),
    h('div', 'halves', card('Functions', null, list), detail),
  ];
}

/** @param {string} profile @param {boolean} hasSamples */
function whyEmpty(profile, hasSamples) {
  if (hasSamples) {
    return [empty('No stack passes the filters', 'Nothing in this profile matches them.'), h('p', 'centred', h('a', {href: link('profiles', {profile})}, 'Show the whole profile'))];
  }
  if (profile !== 'block' && profile !== 'mutex') return empty('This profile has no samples', 'Nothing of this kind happened while it was taken.');
  return empty('This profile has no samples', 'Either nothing waited, or it is off. Sync shows the same waits from a trace. A program turns it on with:',
    profile === 'block' ? 'runtime.SetBlockProfileRate(10_000)' : 'runtime.SetMutexProfileFraction(10)');
}
