// Asks the server, or in a page that is one file, the replies that the file holds.
import {readJSON} from './json.js';
import {matching} from './names.js';
import {bytesOf, withSpans} from './spans.js';

/** @param {string} text compressed JSON, in base64 @returns {Promise<web.Bundle>} */
function unpack(text) {
  const bytes = bytesOf(text.replaceAll('-', '+').replaceAll('_', '/'));
  return readJSON(new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream('gzip'))));
}

const packed = document.getElementById('data')?.textContent;

/** What the file holds; undefined if there is a server. */
export const bundle = packed ? await unpack(packed) : undefined;

/** The parameters that have a value, in order. @param {Params} params */
export function given(params) {
  return Object.keys(params).sort().flatMap(name => params[name] === undefined || params[name] === '' ? [] : [[name, String(params[name])]]);
}

/** @param {string} name @param {Params} params */
function keyOf(name, params) {
  return [name, ...given(params).map(pair => pair.join('='))].join('&');
}

/** @param {string} name @param {Params} params @returns {Promise<web.Reply>} */
async function reply(name, params) {
  if (bundle) return bundle.replies[keyOf(name, params)] ?? {error: 'this file does not hold it: open the evidence itself with lagwhy view'};
  const response = await fetch(`api/${name}?${new URLSearchParams(given(params))}`).catch(() => undefined);
  if (!response) return {error: 'lagwhy view has stopped: start it again'};
  return response.ok ? readJSON(response) : {error: await response.text()};
}

/**
 * Asks, and does not remember the answer.
 * @template {keyof Answers} Name
 * @param {Name} name @param {Params} params
 */
export async function askOnce(name, params) {
  const {answer, error} = await reply(name, params);
  if (error) throw new Error(`${error[0].toUpperCase()}${error.slice(1).trim()}.`);
  return /** @type {Answer<Name>} */ (name === 'zoom' ? withSpans(/** @type {timeline.View} */ (answer)) : answer);
}

/** @type {Map<string, Promise<unknown>>} */
const remembered = new Map();

/**
 * @template {keyof Answers} Name
 * @param {Name} name @param {Params} [params]
 */
export function ask(name, params = {}) {
  const key = keyOf(name, params), answer = remembered.get(key) ?? askOnce(name, params);
  remembered.delete(key);
  remembered.set(key, answer);
  if (remembered.size > 100) remembered.delete([...remembered.keys()][0]);
  answer.catch(() => remembered.delete(key));
  return /** @type {Promise<Answer<Name>>} */ (answer);
}

/**
 * Tests the names of a profile's functions against a pattern, as lagwhy top does.
 * @param {string | undefined} pattern @param {profileview.FlameFrame[]} frames
 * @param {Params} [profile] says which the server is to look in, and whether in files too
 * @returns {Promise<import('./stacks.js').Matches | undefined>}
 */
export async function matcher(pattern, frames, profile) {
  if (!pattern) return undefined;
  const names = new Set(bundle || !profile ? matching(frames, pattern, Boolean(profile?.files)) : await askOnce('matches', {...profile, pattern}));
  return name => names.has(name);
}

/** The whole trace, without goroutines. A file holds it at this width. */
export const overview = () => ask('zoom', {width: 1200});

/** One of a zoom's counters. @param {Zoom} zoom @param {string} name */
export const counter = (zoom, name) => zoom.counters.find(one => one.name === name)?.values ?? [];

/** The spans of the first lane of a kind. @param {Zoom | undefined} zoom @param {string} kind */
export const spansOf = (zoom, kind) => zoom?.lanes?.find(lane => lane.kind === kind)?.spans ?? [];
