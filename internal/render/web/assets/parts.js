// Small pieces that several views show alike.
import {empty, h} from './dom.js';
import {position, short} from './format.js';

/** @type {Record<string, string>} One colour for each thing that time goes to, under the report's name and the timeline's. */
export const hues = {
  running: 'blue', processor: 'amber', runnable: 'amber', lock: 'red', sync: 'red', channel: 'pink', network: 'green',
  timer: 'grey', sleep: 'grey', syscall: 'sand', gc_assist: 'violet', assist: 'violet', sweep: 'sky', stop_the_world: 'wine', pause: 'wine',
  gc: 'lilac', worker: 'lilac', 'gc-wait': 'lilac', waiting: 'mist', unexplained: 'mist', task: 'green', region: 'sky', log: 'soft', sample: 'soft',
};

/** @type {Record<string, string>} The colour of each kind of step in a call tree: that of what it mostly is. */
export const kindHues = {
  running: 'blue', processor: 'amber', gc: 'violet', pause: 'wine', client: 'sand', call: 'green', dial: 'green', io: 'sand', process: 'sand',
  timer: 'grey', lock: 'red', pool: 'pink', queue: 'pink', event: 'pink', unexplained: 'mist',
};

/** @type {Record<string, string>} What a reader calls each of the timeline's activities. */
export const activityNames = {
  running: 'running', runnable: 'waiting for a processor', sync: 'lock', channel: 'channel', network: 'network', sleep: 'sleep',
  syscall: 'system call', assist: 'GC assist', sweep: 'sweep', worker: 'GC worker', 'gc-wait': 'waiting for GC', waiting: 'other wait',
  gc: 'GC marking', pause: 'pause', task: 'task', region: 'region', log: 'log', sample: 'CPU sample',
};

/** A function's short name, and where it is. @param {Frame} frame */
export function place(frame) {
  return h('span', {class: 'place', title: `${frame.function}\n${frame.file ?? ''}`}, h('code', '', short(frame.function) || '(unnamed)'), ' ', h('span', 'hint', position(frame)));
}

/** A step of a request, with its query and who was in its way. @param {report.StepWords & {behind?: string}} step @param {Child} mark */
export function stepName({label, position: at, call, behind}, mark) {
  return h('div', 'named', mark, h('div', '', h('code', '', label), ' ', h('span', 'hint', at),
    call && h('div', 'call mono', call), behind && h('div', 'hint', `behind ${behind}`)));
}

/** A filter that is on, and goes when it is pressed. @param {string} text @param {() => void} clear */
export function chip(text, clear) {
  return h('button', {'class': 'chip', 'aria-pressed': 'true', 'title': 'Clear this filter', 'onclick': clear}, h('span', 'clip', text), '✕');
}

/** The text of a frame's line, if it is known. @param {Frame} frame */
export function sourceLine(frame) {
  return frame.source && h('div', 'quote mono', h('span', 'faint', frame.line), h('span', '', frame.source));
}

/** @param {Frame[]} frames innermost first */
export function stackList(frames) {
  return h('ol', 'stack', frames.map(frame => h('li', frame.standard ? 'faint' : '', place(frame))));
}

/** @param {string[] | null | undefined} warnings */
export function notices(warnings) {
  return (warnings ?? []).map(warning => h('p', 'notice', warning));
}

/** @param {string} title @param {string} why */
export function needsTrace(title, why) {
  return h('div', 'card', empty(title, `${why} This takes one from a service that imports net/http/pprof:`, 'lagwhy diagnose localhost:6060'));
}
