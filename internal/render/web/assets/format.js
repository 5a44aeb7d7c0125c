// Writes figures as the terminal does: two or three digits that matter, and a unit.

export {short} from './names.js';

const whole = new Intl.NumberFormat('en-US', {maximumFractionDigits: 0});

/** @param {number} x */
export function number(x) {
  return Math.abs(x) >= 9.95 ? whole.format(x) : String(Number(x.toPrecision(2)));
}

/** @param {number} n @param {string} noun */
export function plural(n, noun) {
  return `${whole.format(n)} ${noun}${Math.round(n) === 1 ? '' : 's'}`;
}

/** @param {number} ns */
export function duration(ns) {
  const size = Math.abs(ns);
  if (size === 0) return '0';
  if (size < 1e3) return `${number(ns)} ns`;
  if (size < 1e5) return `${number(ns / 1e3)} µs`;
  if (size < 999.5e6) return `${number(ns / 1e6)} ms`;
  if (size < 180e9) return `${number(ns / 1e9)} s`;
  return size < 10800e9 ? `${number(ns / 60e9)} min` : `${number(ns / 3600e9)} h`;
}

/** @param {number} ms */
export const millis = ms => duration(ms * 1e6);

/** A moment, with the digits that tell it from one a step away. @param {number} ns @param {number} step */
export function moment(ns, step) {
  if (ns === 0) return '0';
  const size = Math.max(Math.abs(ns), step);
  const [unit, name] = size >= 1e9 || step >= 1e8 ? [1e9, 's'] : size >= 1e6 || step >= 1e5 ? [1e6, 'ms'] : [1e3, 'µs'];
  return `${(ns / unit).toFixed(Math.min(9, Math.max(0, Math.ceil(Math.log10(unit / step) - 1e-9))))} ${name}`;
}

/** @param {number} n */
export function bytes(n) {
  for (const unit of ['B', 'kB', 'MB', 'GB']) {
    if (Math.abs(n) < 1000) return `${number(n)} ${unit}`;
    n /= 1024;
  }
  return `${number(n)} TB`;
}

/** @param {number} share of 1 */
export function percent(share) {
  if (!share) return '0%';
  if (share > 0 && share < 0.001) return '<0.1%';
  return `${(100 * share).toFixed(Math.abs(share) < 0.0995 ? 1 : 0)}%`;
}

/** The format for a profile's unit. @param {string} unit @returns {(value: number) => string} */
export function inUnit(unit) {
  const scale = new Map([['nanoseconds', 1], ['microseconds', 1e3], ['milliseconds', 1e6], ['seconds', 1e9]]).get(unit);
  if (scale) return value => duration(value * scale);
  return unit === 'bytes' ? bytes : number;
}

/** @param {{file?: string, line?: number}} frame */
export function position({file, line}) {
  return file ? file.slice(file.lastIndexOf('/') + 1) + (line ? `:${line}` : '') : '';
}

/** @template T @param {readonly T[]} items @param {(item: T) => number} of */
export const sum = (items, of) => items.reduce((total, item) => total + of(item), 0);

/** The largest, or 0. @template T @param {readonly T[]} items @param {(item: T) => number} of */
export const most = (items, of) => items.reduce((largest, item) => Math.max(largest, of(item)), 0);
