// Requests by when they started and how long they took, under the collector's cycles and pauses.
import {overview, spansOf} from './api.js';
import {Surface, blend, clamp, colour, linear, logarithmic, pair, xAxis, yAxis} from './chart.js';
import {h} from './dom.js';
import {duration, moment, most, number} from './format.js';

/** @typedef {import('./region.js').Region} Region */

const left = 58, margin = 128, ceiling = 40, floor = 290, rowCount = 36;
// The latency of an unfinished request is not known, so those have a row of their own, above the scale.
const openRow = 11, openGap = 7;

/**
 * @param {web.Story[]} requests
 * @param {number} length of the trace
 * @param {{region?: Region, picked: web.Story[], marks: [string, number][], opened: () => web.Story | undefined, select: (region?: Region) => void}} state
 */
export function heatMap(requests, length, {region, picked, marks, opened, select}) {
  const finished = requests.filter(r => !r.unfinished), open = requests.length > finished.length;
  const top = ceiling + (open ? openRow + openGap : 0);
  const low = Math.max(finished[0]?.latency ?? 1e6, 100) / 1.3;
  const high = Math.max(most(finished, r => r.latency) * 1.3, low * 2);
  const y = logarithmic(low, high, floor, top), rowHeight = (floor - top) / rowCount;
  const surface = new Surface('Heat map of request latency over time', floor + 24, paint);
  const xScale = () => linear(0, length, left, surface.width - margin);
  const columns = () => clamp(Math.round((surface.width - margin - left) / 9), 10, 240);
  /** @type {Zoom | undefined} */
  let whole;
  /** @type {number[]} */
  let cells = [];
  overview().then(zoom => {
    whole = zoom;
    surface.draw();
  }, () => {});

  // Each column has a cell for each row of the scale, and then one for the unfinished.
  const perColumn = rowCount + 1;
  /** @param {number} time @param {number} pixelY */
  const cellAt = (time, pixelY) => clamp(Math.floor(time / length * columns()), 0, columns() - 1) * perColumn
    + (open && pixelY < top - openGap / 2 ? rowCount : clamp(Math.floor((pixelY - top) / rowHeight), 0, rowCount - 1));
  /** @param {web.Story} request */
  const yOf = request => request.unfinished ? ceiling + openRow / 2 : y.at(request.latency);
  /** The top and the height of a row. @param {number} row */
  const rowAt = row => row === rowCount ? [ceiling, openRow] : [top + row * rowHeight, rowHeight - 0.75];

  /** @param {web.Story[]} some */
  function tally(some) {
    const counts = new Array(columns() * perColumn).fill(0);
    for (const r of some) counts[cellAt(r.start, yOf(r))] += r.weight;
    return counts;
  }

  /** @param {number} cell @returns {Region} */
  function regionOf(cell) {
    const column = Math.floor(cell / perColumn), [at] = rowAt(cell % perColumn), step = length / columns();
    const times = {from: column * step, to: (column + 1) * step};
    return cell % perColumn === rowCount ? {...times, low: 0, high: 0, unfinished: true} : {...times, low: y.value(at + rowHeight), high: y.value(at)};
  }

  /** @param {CanvasRenderingContext2D} pen */
  function paint(pen) {
    const x = xScale(), width = (x.to - left) / columns(), rows = new Array(perColumn).fill(0), inSelection = tally(picked);
    xAxis(pen, x, moment, top, floor, floor + 14);
    yAxis(pen, y, duration, left, x.to);
    if (open) {
      pen.fillStyle = colour('inset');
      pen.fillRect(left, ceiling, x.to - left, openRow);
    }
    cells = tally(requests);
    const fullest = most(cells, count => count);
    cells.forEach((count, cell) => {
      if (!count) return;
      rows[cell % perColumn] += count;
      const heat = Math.log(count) / Math.log(Math.max(fullest, 4)), [at, height] = rowAt(cell % perColumn);
      pen.fillStyle = inSelection[cell] ? blend('cool', 'hot', heat) : blend('mist', 'grey', 0.1 + 0.6 * heat);
      pen.fillRect(left + Math.floor(cell / perColumn) * width, at, width - 0.75, height);
    });
    const unfinished = rows.pop();
    pen.fillStyle = colour('ink');
    if (open) pen.fillText(`${number(unfinished)} unfinished`, x.to + 8, ceiling + openRow / 2 + 1);
    pen.fillStyle = colour('grey');
    const widest = most(rows, count => count);
    rows.forEach((count, row) => count && pen.fillRect(x.to + 8, top + row * rowHeight, Math.max(1, 36 * count / widest), rowHeight - 0.75));
    let lastLabel = Infinity;
    for (const [name, latency] of marks) {
      const at = Math.round(y.at(latency));
      pen.fillStyle = colour('soft');
      for (let dash = left; dash < x.to + 48; dash += 6) pen.fillRect(dash, at, 2, 1);
      pen.fillStyle = colour('ink');
      pen.fillText(`${name} ${duration(latency)}`, x.to + 52, lastLabel = Math.min(at, lastLabel - 13));
    }
    paintCollector(pen, x);
    paintSelection(pen, x);
  }

  /** @param {CanvasRenderingContext2D} pen @param {import('./chart.js').Scale} x */
  function paintCollector(pen, x) {
    [['gc', 'GC', 'violet'], ['pause', 'Pauses', 'wine']].forEach(([kind, name, hue], row) => {
      const at = 4 + 16 * row;
      pen.fillStyle = colour('faint');
      pen.fillText(name, left - 8 - pen.measureText(name).width, at + 6);
      pen.fillStyle = colour('inset');
      pen.fillRect(left, at, x.to - left, 11);
      pen.fillStyle = colour(hue);
      for (const span of spansOf(whole, kind)) {
        const width = Math.max(x.at(span.end) - x.at(span.start), 1);
        pen.globalAlpha = clamp((x.at(span.covered) - left) / width, 0.55, 1);
        pen.fillRect(x.at(span.start), at, width, 11);
      }
      pen.globalAlpha = 1;
    });
  }

  /** @param {CanvasRenderingContext2D} pen @param {import('./chart.js').Scale} x */
  function paintSelection(pen, x) {
    pen.lineWidth = 1.5;
    if (region) {
      pen.strokeStyle = colour('accent');
      const upper = region.unfinished ? ceiling : y.at(region.high), lower = region.high ? y.at(region.low) : ceiling + openRow;
      pen.strokeRect(x.at(region.from), upper, x.at(region.to) - x.at(region.from), lower - upper);
    }
    const request = opened();
    if (!request) return;
    pen.strokeStyle = colour('red');
    pen.lineWidth = 2;
    pen.beginPath();
    pen.arc(x.at(request.start), yOf(request), 6, 0, 7);
    pen.stroke();
  }

  /** @param {number} px @param {number} py */
  const pointed = (px, py) => px >= left && px <= xScale().to && py >= ceiling && py <= floor ? cellAt(xScale().value(px), py) : -1;

  surface.tip((px, py) => {
    const x = xScale(), cell = pointed(px, py);
    if (py < ceiling) {
      const span = spansOf(whole, py < 18 ? 'gc' : 'pause').find(one => x.at(one.start) - 2 <= px && px <= x.at(one.end) + 2);
      return span && pair(whole?.texts[span.text ?? 0] || 'GC marking', duration(span.longest));
    }
    if (!cells[cell]) return null;
    const {from, to, low, high, unfinished} = regionOf(cell);
    return [h('b', '', `${number(cells[cell])} of the requests`),
      unfinished ? pair('had not ended', 'when the trace did') : pair('took', `${duration(low)} to ${duration(high)}`), pair('started at', moment(from, to - from))];
  });
  surface.drag({
    move(a, b) {
      const times = [a.x, b.x].map(at => clamp(xScale().value(at), 0, length));
      const latencies = [a.y, b.y].map(at => Math.max(a.y, b.y) < top ? 0 : y.value(clamp(at, top, floor)));
      region = {from: Math.min(...times), to: Math.max(...times), low: Math.min(...latencies), high: Math.max(...latencies), unfinished: open && Math.min(a.y, b.y) < top};
      surface.draw();
    },
    end: () => select(region),
    click: at => select(cells[pointed(at.x, at.y)] ? regionOf(pointed(at.x, at.y)) : undefined),
  });
  surface.keys('heat-map', {Escape: () => select()});
  surface.canvas.style.cursor = 'crosshair';
  return surface;
}
