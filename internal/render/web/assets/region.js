// A region of the heat map, and which requests are in it.

/**
 * @typedef {object} Region
 * @property {number} from the earliest start
 * @property {number} to
 * @property {number} low the least latency
 * @property {number} high
 * @property {boolean} [unfinished] it takes in the requests that had not ended, which have no latency
 */

/** @param {Region} region @param {{start: number, latency: number, unfinished?: boolean}} request */
export function holds({from, to, low, high, unfinished}, request) {
  const fits = request.unfinished ? Boolean(unfinished) : request.latency >= low && request.latency <= high;
  return fits && request.start >= from && request.start <= to;
}
