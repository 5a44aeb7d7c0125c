// Lays out and paints a zoom of the timeline: counters, lanes of spans, and arrows.
import {counter} from './api.js';
import {blend, clamp, colour, fitText} from './chart.js';
import {bytes, most, number, short} from './format.js';
import {activityNames, hues} from './parts.js';

export const gutter = 200;
const rowHeight = 18, counterHeight = 38;

/** @typedef {{title: string, names: string[], hues: string[], format: (value: number) => string}} Plot */
/** @typedef {{y: number, height: number, lane?: Lane, plot?: Plot, heading?: string}} Row */
/** @typedef {import('./chart.js').Scale} Scale */

/** @type {Plot[]} */
const plots = [
  {title: 'Heap and goal', names: ['heap', 'heap-goal'], hues: ['blue', 'soft'], format: bytes},
  {title: 'Run queue', names: ['run-queue'], hues: ['amber'], format: number},
  {title: 'Goroutines', names: ['goroutines'], hues: ['grey'], format: number},
];

/** @type {Record<string, string>} */
const sections = {gc: 'Collector', pause: 'Collector', assist: 'Collector', proc: 'Processors', goroutine: 'Goroutines'};

/** @param {Zoom} zoom @param {number} followed the goroutine whose lane comes first */
export function layOut(zoom, followed) {
  /** @type {Row[]} */
  const rows = [];
  let y = 0, section = '';
  /** @param {Omit<Row, 'y'>} row */
  function add(row) {
    rows.push({...row, y});
    y += row.height + 2;
  }
  for (const plot of plots) add({plot, height: counterHeight});
  /** @param {Lane} lane */
  const rank = lane => lane.kind !== 'goroutine' ? 0 : lane.id === followed ? 1 : 2;
  for (const lane of (zoom.lanes ?? []).toSorted((a, b) => rank(a) - rank(b))) {
    const heading = sections[lane.kind] ?? 'Tasks, regions and samples';
    if (heading !== section) add({heading: section = heading, height: 24});
    add({lane, height: rowHeight * lane.rows});
  }
  return {rows, height: y + 2};
}

/** What a span is, in a few words. @param {Zoom} zoom @param {Lane} lane @param {timeline.Span} span */
export function spanTitle(zoom, lane, span) {
  if (lane.kind === 'proc' && span.activity === 'running') return `G${span.goroutine} ${short(zoom.groups[span.group ?? 0] ?? '')}`;
  const text = zoom.texts[span.text ?? 0];
  return !text || text === span.activity ? activityNames[span.activity] : text;
}

/** The span at a point, or within two pixels of it. @param {Row} row @param {Scale} x @param {number} px @param {number} py */
export function spanAt(row, x, px, py) {
  const level = Math.floor(Math.min(py - row.y, row.height - 1) / rowHeight);
  /** @param {number} slack */
  const near = slack => row.lane?.spans?.find(span => (span.row ?? 0) === level && x.at(span.start) - slack <= px && px <= x.at(span.end) + slack);
  return near(0) ?? near(2);
}

/** @param {CanvasRenderingContext2D} pen @param {Zoom} zoom @param {Row} row @param {Plot} plot @param {Scale} x */
function paintPlot(pen, zoom, row, plot, x) {
  const peak = most(plot.names, name => most(counter(zoom, name), value => value)) || 1, floor = row.y + row.height, step = (zoom.to - zoom.from) / zoom.width;
  plot.names.forEach((name, n) => {
    const path = new Path2D();
    counter(zoom, name).forEach((value, i) => {
      const y = floor - value / peak * (row.height - 4);
      path.lineTo(x.at(zoom.from + i * step), y);
      path.lineTo(x.at(zoom.from + (i + 1) * step), y);
    });
    if (n) {
      pen.strokeStyle = colour(plot.hues[n]);
      return pen.stroke(path);
    }
    path.lineTo(x.at(zoom.to), floor);
    path.lineTo(x.at(zoom.from), floor);
    pen.fillStyle = blend('card', plot.hues[n], 0.55);
    pen.fill(path);
  });
}

/** @param {CanvasRenderingContext2D} pen @param {Zoom} zoom @param {Row} row @param {Lane} lane @param {Scale} x @param {timeline.Span | undefined} chosen */
function paintLane(pen, zoom, row, lane, x, chosen) {
  for (const span of lane.spans ?? []) {
    const from = Math.max(x.at(span.start), gutter - 1), to = Math.min(x.at(span.end), x.to + 1), y = row.y + (span.row ?? 0) * rowHeight;
    if (to < from) continue;
    const width = Math.max(to - from, 1), busy = lane.kind !== 'goroutine' || span.row || ['running', 'assist', 'sweep', 'worker'].includes(span.activity);
    // A goroutine's waits are paler than its work, and spans that stand for several are as pale as they are sparse.
    pen.globalAlpha = (busy ? 1 : 0.42) * (span.count > 1 ? clamp(span.covered / (span.end - span.start), 0.35, 1) : 1);
    pen.fillStyle = colour(hues[span.activity]);
    pen.fillRect(from, y + 1, width > 4 ? width - 0.75 : width, rowHeight - 2);
    pen.globalAlpha = 1;
    const title = width > 36 && span.count === 1 && spanTitle(zoom, lane, span);
    if (title && (width > 130 || pen.measureText(title).width < width - 9 || (lane.kind === 'proc' && width > 48))) {
      pen.fillStyle = colour(!busy ? 'ink' : span.activity === 'pause' ? 'card' : span.activity === 'running' ? 'on-blue' : 'on-hue');
      fitText(pen, title, from + 5, y + rowHeight / 2 + 0.5, width - 9);
    }
    if (chosen && span.start === chosen.start && span.goroutine === chosen.goroutine && span.activity === chosen.activity) {
      pen.strokeStyle = colour('ink');
      pen.strokeRect(from, y + 0.5, width, rowHeight - 1);
    }
  }
}

/** Joins goroutines' lanes where both are shown, and otherwise their processors'. @param {CanvasRenderingContext2D} pen @param {Zoom} zoom @param {Row[]} rows @param {Scale} x @param {number} followed */
function paintArrows(pen, zoom, rows, x, followed) {
  const middles = new Map(rows.map(row => [`${row.lane?.kind}${row.lane?.id}`, row.y + rowHeight / 2]));
  const all = zoom.arrows ?? [], few = all.length <= 60;
  pen.fillStyle = pen.strokeStyle = colour('ink');
  for (const arrow of all) {
    const own = arrow.from === followed || arrow.to === followed;
    const between = [middles.get(`goroutine${arrow.from}`), middles.get(`goroutine${arrow.to}`)];
    const [y0, y1] = between.includes(undefined) ? [middles.get(`proc${arrow.from_proc}`), between[1] ?? middles.get(`proc${arrow.to_proc}`)] : between;
    if (y0 === undefined || y1 === undefined || !(own || few)) continue;
    const [x0, x1] = [x.at(arrow.start), x.at(arrow.end)], angle = Math.atan2(y1 - y0, x1 - x0);
    pen.globalAlpha = own ? 0.9 : 0.3;
    pen.stroke(new Path2D(`M${x0} ${y0}L${x1} ${y1}`));
    const barbs = [-0.45, 0.45].map(turn => `L${x1 - 7 * Math.cos(angle + turn)} ${y1 - 7 * Math.sin(angle + turn)}`);
    pen.fill(new Path2D(`M${x1} ${y1}${barbs.join('')}z`));
  }
  pen.globalAlpha = 1;
}

/** @param {CanvasRenderingContext2D} pen @param {Zoom} zoom @param {Row} row @param {number} followed */
function paintLabel(pen, zoom, {lane, plot, heading, y, height}, followed) {
  pen.fillStyle = colour(heading ? 'ink' : lane?.kind === 'goroutine' && lane.id === followed ? 'accent' : 'soft');
  if (heading) {
    pen.save();
    pen.font = `600 ${pen.font}`;
    pen.fillText(heading, 0, y + height - 8);
    pen.restore();
  } else if (lane) {
    fitText(pen, lane.kind === 'goroutine' ? `G${lane.id} ${short(lane.name)}` : lane.name, 8, y + rowHeight / 2, gutter - 16);
    pen.fillStyle = colour('faint');
    if (lane.hidden && lane.rows > 1) pen.fillText(`${number(lane.hidden)} more have no room`, 8, y + 1.5 * rowHeight);
  } else if (plot) {
    pen.fillText(plot.title, 8, y + 13);
    pen.fillStyle = colour('faint');
    const peak = most(plot.names, name => most(counter(zoom, name), value => value));
    pen.fillText(peak ? `up to ${plot.format(peak)}` : 'none here', 8, y + 27);
  }
}

/**
 * @param {CanvasRenderingContext2D} pen @param {Zoom} zoom @param {Row[]} rows @param {Scale} x
 * @param {{followed: number, chosen?: timeline.Span, arrows: boolean}} state
 */
export function paintRows(pen, zoom, rows, x, {followed, chosen, arrows}) {
  for (const row of rows) paintLabel(pen, zoom, row, followed);
  pen.save();
  pen.clip(new Path2D(`M${gutter} 0H${x.to}V1e6H${gutter}z`));
  for (const row of rows) {
    if (row.plot) paintPlot(pen, zoom, row, row.plot, x);
    if (row.lane) paintLane(pen, zoom, row, row.lane, x, chosen);
  }
  if (arrows) paintArrows(pen, zoom, rows, x, followed);
  pen.restore();
}
