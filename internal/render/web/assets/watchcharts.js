// The live page's charts, which share one clock.
import {fill, h, swatch} from './dom.js';
import {bytes, duration, most, number} from './format.js';
import {lineChart} from './linechart.js';

/** @param {number} value */
const seconds = value => duration(value * 1e9);
/** @param {number} value */
const rate = value => `${number(value)}/s`;

const needsTrace = 'This needs a streamed trace: start the watch with --trace, or with a latency trigger.';
const needsMore = 'This needs the agent, a Prometheus endpoint (--metrics URL) or a streamed trace (--trace).';

/** Each line is a figure, its label and its colour. @type {{title: string, lines: string[][], format: (value: number) => string, absent?: string, wide?: boolean}[]} */
const panels = [
  {title: 'Request latency', lines: [['latency', 'slowest', 'red'], ['p99', 'p99', 'blue'], ['p50', 'p50', 'green']], format: seconds, absent: needsTrace, wide: true},
  {title: 'Requests', lines: [['requests', '', 'blue']], format: rate, absent: needsTrace},
  {title: 'CPU, of one core', lines: [['cpu', '', 'amber']], format: value => `${number(100 * value)}%`, absent: needsMore},
  {title: 'Memory', lines: [['heap', 'heap', 'blue'], ['live', 'live', 'green'], ['resident', 'resident', 'grey']], format: bytes},
  {title: 'Allocation a second', lines: [['allocation', '', 'pink']], format: bytes, absent: 'A rate needs two collections, and there have not been two yet.'},
  {title: 'Collections', lines: [['gc', '', 'pink']], format: rate, absent: needsMore},
  {title: 'Pauses', lines: [['pause', 'longest', 'red']], format: seconds, absent: needsMore},
  {title: 'Scheduler latency', lines: [['scheduler', 'p99', 'amber']], format: seconds, absent: 'This needs the agent, go_sched_latencies_seconds at a Prometheus endpoint, or a streamed trace (--trace).'},
  {title: 'Goroutines', lines: [['goroutines', '', 'green']], format: number},
  {title: 'Threads', lines: [['threads', '', 'green']], format: number, absent: 'This needs Go 1.26, or the service on this machine.'},
];

/** @param {string} figure */
export const formatOf = figure => panels.find(panel => panel.lines.some(([name]) => name === figure))?.format ?? number;

// The axis is in minutes from a local midnight, so that its ticks fall on round times.
const midnight = new Date().setHours(0, 0, 0, 0), minute = 60000, mostCells = 300;

/** @param {number} ms */
const xOf = ms => (ms - midnight) / minute;

/** @param {number} x @param {number} step */
function clock(x, step) {
  return new Date(Math.round(midnight + x * minute)).toLocaleTimeString('en-GB',
    {weekday: step >= 200 ? 'short' : undefined, hour: '2-digit', minute: '2-digit', second: step < 1 ? '2-digit' : undefined});
}

/**
 * Gives each cell its highest point. A cell without one repeats the last while that stands, but never across a gap.
 * @param {{points: number[][], lasts: number}} series @param {number[]} times @param {number} step @param {number[][]} gaps
 */
function resample({points, lasts}, times, step, gaps) {
  let next = 0;
  return times.map(time => {
    let peak = NaN;
    for (; next < points.length && points[next][0] < time + step; next++) peak = Math.max(peak || 0, points[next][1]);
    if (!next || !Number.isNaN(peak)) return peak;
    const [at, value] = points[next - 1];
    return time - at < lasts + 2 * step && !gaps.some(([from, to]) => from <= time + step && to >= at) ? value : NaN;
  });
}

/** Advises a trace only if none has been asked for. @param {(typeof panels)[number]} panel @param {watch.Update} state */
function whyAbsent({absent = 'The service has not given this yet.'}, {streams, recorder}) {
  if (!streams || !absent.includes('--trace')) return absent;
  return recorder === 'stream' ? 'The trace has not given this yet.' : 'This comes from the trace, and there is none at the moment.';
}

/** @param {(typeof panels)[number]} panel */
function chartCard(panel) {
  const chart = lineChart({label: panel.title, format: panel.format, formatX: clock, height: panel.wide ? 170 : 130, whole: panel.format === number}, [], []);
  const now = h('span', 'now push'), absent = h('p', 'hint');
  const element = h('section', {class: panel.wide ? 'card wide' : 'card', id: `chart-${panel.lines[0][0]}`},
    h('header', '', h('h2', '', panel.title), now), chart.element, absent);

  /** @param {watch.Update} state @param {number[]} times @param {(series: {points: number[][], lasts: number}) => number[]} cells @param {import('./linechart.js').Band[]} bands */
  function update(state, times, cells, bands) {
    const lines = panel.lines.filter(([figure]) => state.series[figure]);
    /** @type {import('./linechart.js').Series[]} */
    const series = lines.map(([figure, label, colour]) =>
      ({label: label || panel.title, colour, style: lines.length === 1 ? 'area' : 'line', values: cells(state.series[figure] ?? {points: [], lasts: 0})}));
    // A limit far above the values would flatten them.
    const top = most(series, one => most(one.values, value => value || 0));
    for (const {trigger, figure, limit} of state.triggers) {
      if (limit < 4 * top && lines.some(([name]) => name === figure)) series.push({label: trigger, colour: 'grey', style: 'dashed', values: times.map(() => limit)});
    }
    chart.update(times.map(xOf), series, bands);
    [chart.element.hidden, absent.hidden] = [!lines.length, lines.length > 0];
    const why = whyAbsent(panel, state);
    if (absent.textContent !== why) fill(absent, why.split(/(--\w+)/).map((text, i) => i % 2 ? h('code', '', text) : text));
    element.classList.toggle('absent', !lines.length);
    fill(now, lines.filter(([figure]) => figure in state.figures).map(([figure, label, colour]) =>
      h('span', '', lines.length > 1 && swatch(colour), label && h('span', 'faint', `${label} `), h('b', '', panel.format(state.figures[figure] ?? 0)))));
  }
  return {element, update};
}

export function charts() {
  const cards = panels.map(chartCard);
  /** @param {watch.Update} state */
  function update(state) {
    const from = Date.parse(state.from), end = Date.parse(state.end);
    const step = 1000 * Math.ceil((end - from) / 1000 / mostCells), first = Math.floor(from / step) * step;
    const times = Array.from({length: Math.floor((end - first) / step) + 1}, (_, i) => first + i * step);
    const gaps = state.gaps.map(gap => [Date.parse(gap.from), Date.parse(gap.to ?? state.end)]);
    const bands = [
      ...gaps.map(([from, to]) => ({from: xOf(from), to: xOf(to), colour: 'faint'})),
      ...state.incidents.map(({time}) => ({from: xOf(Date.parse(time) - 1.5 * step), to: xOf(Date.parse(time) + step), colour: 'red'})),
    ];
    for (const one of cards) one.update(state, times, series => resample(series, times, step, gaps), bands);
  }
  return {element: h('div', 'charts', cards.map(one => one.element)), update};
}
