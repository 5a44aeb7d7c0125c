// One request as a waterfall across its goroutines, with the stacks of the chosen step.
import {ask, bundle} from './api.js';
import {linear} from './chart.js';
import {card, empty, fill, h, swatch} from './dom.js';
import {duration, moment, percent, plural} from './format.js';
import {hues, place, sourceLine, stackList, stepName} from './parts.js';
import {remember, timelineLink} from './route.js';
import {table} from './table.js';

/** @typedef {{lane: web.WaterfallLane, row?: web.WaterfallRow}} Line */

const marks = [['critical', 'on the critical path'], ['life', 'off it'], ['mark folded', 'folded: the sum is exact, and the moments are not kept']];

/** @param {number[]} span a start, a length and its busy part @param {number} latency @param {string} kind @param {Record<string, string>} [style] */
function bar([start, length, busy], latency, kind, style) {
  const folded = busy < length;
  return h('span', {
    class: `${kind} ${folded ? 'folded' : ''}`,
    title: folded ? `${duration(busy)} in all, between ${duration(start)} and ${duration(start + length)}` : `${duration(length)} at ${duration(start)}`,
    style: {left: `${100 * start / latency}%`, width: `${100 * length / latency}%`, opacity: folded ? String(Math.max(busy / length, 0.15)) : '', ...style},
  });
}

/** Goroutines that overlap share the lane's height. @param {web.WaterfallLane} lane @param {number} latency */
function laneBars({lives = [], critical = []}, latency) {
  const stacked = lives.some(([start], i) => i > 0 && start < lives[i - 1][0] + lives[i - 1][1]);
  return [
    lives.map((span, i) => bar(span, latency, 'life', stacked ? {top: `${100 * i / lives.length}%`, height: `${80 / lives.length}%`} : {})),
    critical.map(span => bar(span, latency, 'critical')),
  ];
}

/** @param {number[]} ids */
const goroutines = ids => ids.length === 1 ? `goroutine ${ids[0]}` : `goroutines ${ids.slice(0, 3).join(', ')}${ids.length > 3 ? ' and more' : ''}`;

/** @param {number} latency */
function axis(latency) {
  const ticks = linear(0, latency, 0, 1).ticks(6);
  return h('div', 'track axis', ticks.filter(tick => tick < 0.94 * latency).map(tick => h('span', {style: {left: `${100 * tick / latency}%`}}, moment(tick, ticks[1] ?? latency))));
}

/** The stacks of a step, and of whoever was in its way. @param {web.Summary} summary @param {web.Stories} stories @param {web.WaterfallRow} row */
function details({activities}, {causes, frames}, row) {
  const cause = causes[row.cause], doing = cause.doing === undefined ? undefined : causes[cause.doing];
  /** @param {web.Cause} one */
  const label = one => activities.find(activity => activity.Key === one.activity)?.Label ?? one.activity;
  /** @param {string} heading @param {number[] | undefined} stack @param {number} [culprit] */
  const side = (heading, stack, culprit) => stack && h('div', 'side', h('h3', '', heading), culprit !== undefined && [place(frames[culprit]), sourceLine(frames[culprit])],
    h('details', '', h('summary', '', 'Stack'), stackList(stack.map(i => frames[i]))));
  return [
    side(`${label(cause)}${cause.reason ? ` (${cause.reason})` : ''}, at`, cause.at, cause.culprit),
    side('while the request waited at', cause.via, cause.waiter),
    cause.by ? side(`${cause.activity === 'processor' ? 'the processor was taken by' : 'ended by'} ${cause.blocker ?? 'another goroutine'}, at`, cause.by, cause.ender)
      : cause.blocker && h('h3', '', `held up by ${cause.blocker}`),
    doing && side(`which meanwhile was mostly ${label(doing)}, at`, doing.at, doing.culprit),
    !cause.at && !cause.by && h('p', 'hint', 'The trace has no stack for this step.'),
  ];
}

/** @param {web.Summary} summary @param {web.Stories} stories @param {web.WaterfallLane[]} lanes @param {number} latency @param {number} waitID the step to choose, if the request has it */
function waterfall(summary, stories, lanes, latency, waitID) {
  const rows = lanes.flatMap(lane => lane.rows ?? []).sort((a, b) => b.time - a.time);
  let chosen = rows.find(row => row.id === waitID) ?? rows.at(0);
  const small = rows.filter(row => row.share < 0.005 && row !== chosen);
  const chart = h('div', 'waterfall'), below = h('div', {class: 'pairs', id: 'step'}, chosen && details(summary, stories, chosen));
  /** @param {web.WaterfallRow} row */
  const hue = row => hues[stories.causes[row.cause].activity];

  /** @param {web.WaterfallRow[]} hidden */
  function draw(hidden) {
    /** @type {Line[]} */
    const lines = lanes.flatMap((lane, i) => {
      const shown = lane.rows?.filter(row => !hidden.includes(row));
      return i > 0 && shown?.length === 0 ? [] : [{lane}, ...(shown ?? []).map(row => ({lane, row}))];
    });
    fill(chart, table(lines, [
      {title: '', kind: 'step', cell: ({lane, row}) => row ? h('div', 'branch', stepName(row, swatch(hue(row))))
        : [h('b', '', lane.name || '(left no stack)'), ' ', h('span', 'hint', lane.goroutines.length > 0 && `${goroutines(lane.goroutines)}, `, lane.role)]},
      {title: '', kind: 'number', cell: ({row}) => h('b', '', row?.count)},
      {title: 'Took', kind: 'number', cell: ({row}) => row && duration(row.time)},
      {title: 'Share', kind: 'number', cell: ({row}) => row && percent(row.share)},
      {title: '', heading: axis(latency), kind: 'wide', cell: ({lane, row}) => h('div', 'track',
        row ? row.spans.map(span => bar(span, latency, 'mark', {backgroundColor: `var(--${hue(row)})`})) : laneBars(lane, latency))},
    ], {
      chosen: ({row}) => row !== undefined && row === chosen, inert: ({row}) => !row,
      choose({row}) {
        chosen = row;
        remember({wait: row?.id});
        fill(below, row && details(summary, stories, row));
      },
    }), h('div', 'bar key',
      h('div', 'legend', marks.map(([kind, text]) => h('span', '', h('span', 'track sample', h('span', kind)), text))),
      hidden.length > 0 && h('button', {class: 'push', onclick: () => draw([])}, `Show ${plural(hidden.length, 'small step')}`)));
  }
  draw(small);
  return [chart, below];
}

/** @param {web.Summary} summary @param {web.Stories} stories @param {number} id @param {number} waitID */
export async function waterfallCard(summary, stories, id, waitID) {
  const request = stories.requests[id];
  const body = await ask('waterfall', {id}).then(lanes => waterfall(summary, stories, lanes, request.latency, waitID), error => empty('This request cannot be shown', error.message));
  const kept = !bundle || bundle.windows?.some(one => one.start === request.start && one.goroutine === request.goroutine);
  const element = card(`One request: ${request.unfinished ? 'unfinished after ' : ''}${duration(request.latency)}`, [
    h('span', 'hint', `started at ${moment(request.start, 1e6)}`),
    kept && h('a', {class: 'button push', href: timelineLink(request.start, request.start + request.latency, request.goroutine)}, 'Show in the timeline →'),
  ], body);
  element.id = 'story';
  return element;
}
