// The heap, the collector and the run queue over time.
import {ask, bundle, counter, overview, spansOf} from './api.js';
import {card, empty, figures, h, later, segments, swatch} from './dom.js';
import {bytes, duration, moment, number, percent, position, short, sum} from './format.js';
import {holdersCard} from './holders.js';
import {lineChart} from './linechart.js';
import {place} from './parts.js';
import {go, link, timelineLink} from './route.js';
import {figure, table} from './table.js';

const siteHues = ['blue', 'amber', 'green', 'pink', 'sky', 'red'];

/** @param {Zoom} zoom */
const timesOf = zoom => Array.from({length: zoom.width}, (_, i) => zoom.from + i * (zoom.to - zoom.from) / zoom.width);

/** @param {Zoom} zoom */
function tracedHeap(zoom) {
  const [heap, goal] = ['heap', 'heap-goal'].map(name => counter(zoom, name).map(value => value || NaN));
  return lineChart({label: 'Heap and goal', format: bytes, height: 220}, timesOf(zoom), [
    {label: 'heap', colour: 'blue', style: 'area', values: heap}, {label: 'goal', colour: 'soft', style: 'dashed', values: goal},
  ], spansOf(zoom, 'gc').map(span => ({from: span.start, to: span.start + span.covered, colour: 'violet'}))).element;
}

/** @param {Answers['memory']} memory */
function cyclesCard({cycles = [], from_log: fromLog}) {
  if (!cycles.length) return card('Cycles', null, empty('No cycle was recorded', 'A longer trace may catch one. So does the log of a program run with:', 'GODEBUG=gctrace=1'));
  const step = (cycles[cycles.length - 1].start - cycles[0].start) / cycles.length / 10 || 1e6;
  return card('Cycles', `what each left alive, and its goal${fromLog ? '; times are from the process’s start' : ''}`,
    cycles.length > 1 && lineChart({label: 'Live heap at each cycle', format: bytes, height: 150}, cycles.map(cycle => cycle.start), [
      {label: 'live', colour: 'blue', style: 'area', values: cycles.map(cycle => cycle.live || NaN)},
      {label: 'goal', colour: 'soft', style: 'dashed', values: cycles.map(cycle => cycle.goal || NaN)}]).element,
    table(cycles, [
      {title: 'Started', kind: 'wide', cell: cycle => [moment(cycle.start, step), (cycle.observed || cycle.forced) && h('span', 'hint', cycle.observed ? ' caused by recording' : ' forced')]},
      figure('Marking', cycle => cycle.mark, duration), figure('Live', cycle => cycle.live, bytes), figure('Goal', cycle => cycle.goal, bytes),
    ], {height: '200px'}));
}

/** @param {Answers['memory']} memory @param {string | undefined} fn */
function sitesCard({moments, closing, sites = []}, fn) {
  const title = 'Heap by allocation site';
  if (!moments) return card(title, null, empty('No heap profile', 'Two or more, taken apart, show which line’s memory grows. This takes them:', 'lagwhy diagnose localhost:6060'));
  const top = sites.slice(0, siteHues.length);
  const chart = moments.length > 1 && lineChart({
    label: title, format: bytes, height: 150, stacked: true, legend: false, formatX: at => !Number.isInteger(at) ? '' : at > closing + 1 ? 'after' : `profile ${at}`,
  }, moments.map((_, i) => i + 1), [
    ...top.map((site, i) => ({label: `${short(site.function)} ${position(site)}`, colour: siteHues[i], values: site.in_use})),
    {label: 'all others', colour: 'mist', values: moments.map((all, i) => Math.max(0, all - sum(top, site => site.in_use[i])))},
  ]).element;
  return card(title, `its samples account for ${bytes(moments[closing])}${moments.length > 1 ? '' : '; a second profile would show growth'}`, chart, table(sites, [
    {title: 'Site', kind: 'wide', cell: site => [swatch(siteHues[top.indexOf(site)] ?? 'mist'), place(site)]},
    figure('In use', site => site.in_use[closing], bytes),
    figure('Growth', site => site.in_use[closing] - site.in_use[0], growth => `${growth > 0 ? '+' : ''}${bytes(growth)}`),
  ], {sort: 'In use', height: '220px', chosen: site => site.function === fn, choose: site => { location.hash = link('profiles', {profile: 'heap', fn: site.function}); }}));
}

/** @param {string} costs */
function utilisationCard(costs) {
  return card('Minimum mutator utilisation', !bundle && h('div', 'push', segments('Costs', [['pauses', 'GC pauses'], ['assists', '+ assists'], ['', 'All GC'], ['all', '+ other pauses']], costs, name => go({costs: name}))),
    h('p', 'hint', 'The least share of the processors left to the program in any window of each length, with recording’s cycles counted. Click for that window.'),
    later('Reading the trace', ask('mmu', {costs}).then(points => lineChart({
      label: 'Minimum mutator utilisation', format: percent, formatX: duration, logX: true, top: 1,
      choose(i) { location.hash = timelineLink(points[i].Start, points[i].Start + points[i].Window); },
    }, points.map(point => point.Window), [{label: 'left to the program', colour: 'blue', style: 'area', values: points.map(point => point.Utilization)}]).element)));
}

/** @param {web.Summary} summary @param {Record<string, string | undefined>} params */
export async function memoryView({trace, report: {gc, memory}}, params) {
  if (!gc && !memory) {
    return h('div', 'card', empty('Nothing is known of memory', 'Give lagwhy view a heap profile, a trace or a GODEBUG=gctrace=1 log. This takes what it needs from a running service:', 'lagwhy diagnose localhost:6060'));
  }
  const history = await ask('memory');
  return [
    history.figures && h('div', 'card', figures((history.figures ?? []).map(one => [one.Label, one.Text]))),
    memory?.held && holdersCard(memory.holders ?? [], memory.held, params.zoom),
    trace && card('Heap and goal', 'shaded while the collector marks', later('Opening the trace', overview().then(tracedHeap))),
    h('div', 'halves', sitesCard(history, params.fn), cyclesCard(history)),
    trace && h('div', 'halves', utilisationCard(params.costs ?? ''),
      card('Run queue', null, h('p', 'hint', 'Goroutines that were ready and had no processor, at each moment’s peak.'),
        later('Opening the trace', overview().then(zoom => lineChart({label: 'Run queue', format: number, whole: true}, timesOf(zoom), [
          {label: 'waiting for a processor', colour: 'amber', style: 'area', values: counter(zoom, 'run-queue')}]).element)))),
  ];
}
