// Lines and areas over one axis. A live page calls update as its data grows.
import {Surface, colour, linear, logarithmic, pair, xAxis, yAxis} from './chart.js';
import {fill, h, legend} from './dom.js';
import {bytes, moment, most, sum} from './format.js';

/**
 * @typedef {object} Series
 * @property {string} label
 * @property {string} colour a variable in style.css
 * @property {number[]} values one for each x; NaN leaves a gap
 * @property {'line' | 'area' | 'dashed'} [style]
 *
 * @typedef {object} Options
 * @property {string} label for screen readers
 * @property {(value: number) => string} format of the values
 * @property {import('./chart.js').Format} [formatX] by default, nanoseconds as a moment
 * @property {number} [height]
 * @property {number} [top] the highest value that there can be
 * @property {boolean} [logX]
 * @property {boolean} [stacked]
 * @property {boolean} [legend] false where a table beside it is the legend
 * @property {boolean} [whole] the values are counts
 * @property {(index: number) => void} [choose] is given the point that was clicked
 *
 * @typedef {{from: number, to: number, colour: string}} Band a stretch of x to shade
 */

const left = 58, right = 8, above = 8, below = 22;

/** @param {Options} options @param {number[]} xs rising @param {Series[]} series @param {Band[]} [bands] */
export function lineChart(options, xs = [], series = [], bands = []) {
  const formatX = options.formatX ?? moment, key = h('div');
  let pointed = -1;
  const surface = new Surface(options.label, options.height ?? 180, paint);
  const xScale = () => (options.logX ? logarithmic : linear)(xs[0], xs[xs.length - 1], left, surface.width - right);
  /** @param {number} s @param {number} i */
  const level = (s, i) => options.stacked ? sum(series.slice(0, s + 1), one => one.values[i] || 0) : series[s].values[i];

  /** @param {CanvasRenderingContext2D} pen */
  function paint(pen) {
    if (!xs.length) return;
    const levels = series.map((_, s) => xs.map((_, i) => level(s, i)));
    const floor = surface.height - below, x = xScale();
    const top = options.top ?? (1.08 * most(levels, values => most(values, value => value || 0)) || 1);
    const y = linear(0, top, floor, above, options.format === bytes);
    xAxis(pen, x, formatX, above, floor, floor + 13);
    yAxis(pen, y, options.format, left, x.to, options.whole || options.format === bytes ? 1 : 0);
    pen.globalAlpha = 0.16;
    for (const band of bands) {
      const from = Math.max(x.at(band.from), left), to = Math.min(x.at(band.to), x.to);
      pen.fillStyle = colour(band.colour);
      if (to >= from) pen.fillRect(from, above, Math.max(to - from, 1), floor - above);
    }
    pen.lineJoin = 'round';
    for (let s = series.length - 1; s >= 0; s--) {
      pen.fillStyle = pen.strokeStyle = colour(series[s].colour);
      pen.setLineDash(series[s].style === 'dashed' ? [4, 3] : []);
      pen.lineWidth = xs.length > 300 ? 1 : 1.75;
      for (const run of runs(levels[s])) {
        const path = new Path2D();
        for (const i of run) path.lineTo(x.at(xs[i]), y.at(levels[s][i]));
        if (run.length === 1) path.arc(x.at(xs[run[0]]), y.at(levels[s][run[0]]), 1.5, 0, 7);
        pen.globalAlpha = 1;
        pen.stroke(path);
        if (!options.stacked && series[s].style !== 'area') continue;
        for (const i of run.reverse()) path.lineTo(x.at(xs[i]), options.stacked && s ? y.at(levels[s - 1][i]) : floor);
        pen.globalAlpha = options.stacked ? 0.75 : 0.15;
        pen.fill(path);
      }
    }
    pen.globalAlpha = 1;
    if (!(pointed in xs)) return;
    pen.fillStyle = colour('grey');
    pen.fillRect(Math.round(x.at(xs[pointed])), above, 1, floor - above);
    series.forEach((one, s) => {
      pen.fillStyle = colour(one.colour);
      pen.beginPath();
      pen.arc(x.at(xs[pointed]), y.at(levels[s][pointed]), 3.5, 0, 7);
      pen.fill();
    });
  }

  surface.tip(at => {
    if (!xs.length) return null;
    const x = xScale();
    pointed = xs.reduce((best, value, i) => Math.abs(x.at(value) - at) < Math.abs(x.at(xs[best]) - at) ? i : best, 0);
    surface.draw();
    return [h('b', '', formatX(xs[pointed], (xs[xs.length - 1] - xs[0]) / xs.length || 1)),
      series.map(one => Number.isFinite(one.values[pointed]) && pair(one.label, options.format(one.values[pointed]), one.colour))];
  });
  surface.canvas.addEventListener('pointerleave', () => {
    pointed = -1;
    surface.draw();
  });
  if (options.choose) {
    surface.canvas.style.cursor = 'pointer';
    surface.drag({click: () => pointed >= 0 && options.choose?.(pointed)});
  }

  /** @param {number[]} newXs @param {Series[]} newSeries @param {Band[]} [newBands] */
  function update(newXs, newSeries, newBands = []) {
    [xs, series, bands] = [newXs, newSeries, newBands];
    fill(key, series.length > 1 && options.legend !== false && legend(series));
    surface.draw();
  }
  update(xs, series, bands);
  return {element: h('div', '', surface.canvas, key), update};
}

/** The indexes of each unbroken stretch of numbers. @param {number[]} values */
function runs(values) {
  /** @type {number[][]} */
  const all = [[]];
  values.forEach((value, i) => Number.isFinite(value) ? all[all.length - 1].push(i) : all.push([]));
  return all.filter(run => run.length);
}
