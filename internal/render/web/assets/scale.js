// Between values and pixels.

/** @param {number} x @param {number} low @param {number} high */
export const clamp = (x, low, high) => Math.min(Math.max(x, low), high);

/** How far to scroll to bring a stretch between two edges. Its start comes first. @param {number} top @param {number} bottom @param {number} from @param {number} to */
export const intoSight = (top, bottom, from, to) => Math.min(top - from, Math.max(bottom - to, 0));

/** @typedef {{at: (value: number) => number, value: (pixel: number) => number, ticks: (count: number) => number[], from: number, to: number}} Scale */

/**
 * Maps values from low to high onto pixels.
 * @param {number} low @param {number} high @param {number} from @param {number} to
 * @param {boolean} [binary] puts ticks at powers of two, for bytes
 * @returns {Scale}
 */
export function linear(low, high, from, to, binary) {
  const span = high - low || 1;
  return {
    from, to,
    at: value => from + (value - low) / span * (to - from),
    value: pixel => low + (pixel - from) / (to - from) * span,
    ticks(count) {
      const rough = span / Math.max(count, 1), power = 10 ** Math.floor(Math.log10(rough));
      const step = binary ? 2 ** Math.ceil(Math.log2(rough)) : power * ([1, 2, 5].find(m => m * power >= rough) ?? 10);
      const first = Math.ceil(low / step);
      return Array.from({length: Math.floor(high / step + 1e-9) - first + 1}, (_, i) => (first + i) * step);
    },
  };
}

/** @param {number} low above 0 @param {number} high @param {number} from @param {number} to @returns {Scale} */
export function logarithmic(low, high, from, to) {
  const [a, b] = [Math.log10(low), Math.log10(high)], inner = linear(a, b, from, to);
  return {
    from, to,
    at: value => inner.at(Math.log10(Math.max(value, low))),
    value: pixel => 10 ** inner.value(pixel),
    ticks(count) {
      const multiples = 3 * (b - a) <= count ? [1, 2, 5] : [1], ticks = [];
      for (let power = Math.floor(a); power <= b; power++) ticks.push(...multiples.map(m => m * 10 ** power));
      const inside = ticks.filter(tick => tick >= low * 0.999 && tick <= high * 1.001);
      return inside.length > 1 ? inside : linear(low, high, from, to).ticks(4);
    },
  };
}
