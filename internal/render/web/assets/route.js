// All that a view shows is in the URL, as #/view?name=value, so that it can be shared.
import {given} from './api.js';

export function current() {
  const [, view, query] = location.hash.match(/^#\/?([^?]*)\??(.*)/) ?? [];
  return {view: view ?? '', params: /** @type {Record<string, string | undefined>} */ (Object.fromEntries(new URLSearchParams(query)))};
}

/** @param {string} view @param {Params} [params] */
export function link(view, params = {}) {
  const query = String(new URLSearchParams(given(params)));
  return `#/${view}${query && '?'}${query}`;
}

/** @param {Params} changes */
function changed(changes) {
  const {view, params} = current();
  return link(view, {...params, ...changes});
}

/** Draws the view again with some parameters changed, as a step that Back undoes. @param {Params} changes */
export function go(changes) {
  location.hash = changed(changes);
}

/** Records a change that the view has already drawn, as a step that Back undoes. @param {Params} changes */
export function step(changes) {
  if (changed(changes) !== changed({})) history.pushState(null, '', changed(changes));
}

/** Records a change that the view has already drawn, as a part of the last step. @param {Params} changes */
export function remember(changes) {
  history.replaceState(null, '', changed(changes));
}

/** A link to a stretch of the timeline, with a margin. @param {number} start @param {number} end @param {number} [goroutine] */
export function timelineLink(start, end, goroutine) {
  const margin = (end - start) / 4;
  return link('timeline', {from: Math.max(0, Math.floor(start - margin)), to: Math.ceil(end + margin), goroutine, mark: `${start}-${end}`});
}

/** A parameter as a number. @param {string | undefined} text @param {number} otherwise */
export function numeric(text, otherwise) {
  return text && Number.isFinite(Number(text)) ? Number(text) : otherwise;
}
