// Profiles: a flame graph or a call graph, the table of functions, and one function in detail.
import {ask, bundle} from './api.js';
import {machineCode, sourceCode} from './code.js';
import {card, empty, fill, h, later, menu, meter, segments, swatch} from './dom.js';
import {flameGraph, origins, searchBox} from './flame.js';
import {inUnit, percent, sum} from './format.js';
import {callGraph} from './graph.js';
import {notices} from './parts.js';
import {go, link, remember} from './route.js';
import {costs, filtered, matcher, neighbours, net} from './stacks.js';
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
  const profile = params.profile ?? profiles[0], controls = h('div', 'bar push');
  return [
    h('div', 'bar', segments('Profile', profileOptions(profiles), profile, name => { location.hash = link('profiles', {profile: name, show: params.show, footprint: params.footprint}); }), controls),
    later('Reading the profile', explore(profile, params, controls)),
  ];
}

/** @param {'focus' | 'ignore'} name @param {string} title @param {string | undefined} value @param {string} meaning */
function filterBox(name, title, value, meaning) {
  const input = h('input', {id: name, type: 'search', value, placeholder: title, title: meaning, 'aria-label': meaning, class: value && 'active',
    onchange: () => go({[name]: input.value, zoom: ''}), oninput: () => input.value || go({[name]: '', zoom: ''})});
  return input;
}

/** @param {string} profile @param {Record<string, string | undefined>} params @param {HTMLElement} controls */
async function explore(profile, params, controls) {
  const {sample, label, focus, ignore} = params, footprint = footprintOf(params), snapshot = bundle ? undefined : params.snapshot;
  const {flame, samples, snapshots, labels, warnings} = await ask('profile', {profile, snapshot, sample, label, footprint});
  const frames = flame.frames ?? [], stacks = filtered(frames, flame.stacks ?? [], focus, ignore), format = inUnit(flame.unit);
  // A file holds call graphs and listings of the whole profile only.
  const query = bundle ? {profile, sample} : {profile, snapshot, sample, label, focus, ignore, footprint};
  const unfiltered = () => bundle && (label || focus || ignore) && h('p', 'hint', 'In a saved page, this covers the whole profile, without the filters.');
  const offered = labels?.filter(one => !bundle || (!sample && bundle.replies[`profile&label=${one.filter}&profile=${profile}`]));
  fill(controls,
    !bundle && snapshots && menu('Snapshot', [['', 'Choose a snapshot'], ...snapshots.map(name => [name, name])], snapshot ?? '', name => go({snapshot: name, label: '', zoom: ''})),
    samples.length > 1 && menu('Sample type', samples.map((name, i) => [i ? name : '', name]), sample ?? '', name => go({sample: name, label: '', zoom: ''})),
    offered?.length && menu('Label', [['', 'All labels'], ...offered.map(one => [one.filter, `${one.text} (${percent(one.total / flame.total)})`])], label ?? '', one => go({label: one, zoom: ''})),
    filterBox('focus', 'Focus', focus, 'Keep only stacks that match this regular expression'),
    filterBox('ignore', 'Ignore', ignore, 'Drop stacks that match this regular expression'));
  const note = footprintNote(footprint, !!flame.footprint && format(flame.footprint));
  if (!flame.total && flame.footprint) {
    return h('div', 'card', empty('The program itself has no samples here', 'All that this profile holds came of collecting the evidence.'), h('p', 'centred', note));
  }
  if (!stacks.length) return h('div', 'card', whyEmpty(profile, flame.total > 0));

  const rows = costs(frames, stacks, net).filter(row => row.cum).sort((a, b) => b.cum - a.cum), list = h('div'), detail = h('div', 'fills');
  const byFlat = rows.toSorted((a, b) => b.flat - a.flat);
  let chosen = rows.find(row => row.frame.function === params.fn) ?? rows.find(row => row.frame.function.split('[')[0] === params.fn?.split('[')[0]) ?? byFlat[0];
  let tab = params.tab ?? (params.fn ? 'source' : 'calls'), searched = '';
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
    const matches = matcher(searched, 'i');
    fill(list, table(rows.filter(row => matches(row.frame.function)), [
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
        h('button', {class: 'push', onclick: () => go({focus: frame.function.split('[')[0], zoom: ''})}, 'Focus'),
        h('button', {onclick: () => go({ignore: frame.function.split('[')[0], zoom: '', fn: ''})}, 'Ignore')),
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
      h('span', 'hint', focus || ignore || label ? `${format(selected)} of ${format(flame.total)} (${percent(selected / flame.total)}) passes the filters` : format(selected)),
      note,
      h('div', 'bar push', searchBox(params.search ?? '', text => {
        (flames ?? graph)?.search(searched = text);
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
