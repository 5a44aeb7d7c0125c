// The flame graph, with callers above. Given a base, it colours by change.
import {matcher} from './api.js';
import {Surface, blend, colour, fitText, intoSight, pair} from './chart.js';
import {h, legend} from './dom.js';
import {most, percent, sum} from './format.js';
import {remember, step} from './route.js';
import {Call} from './stacks.js';

const rowHeight = 19, topBar = 48;

/** @type {Record<string, {label: string, colour: string}>} */
export const origins = {
  own: {label: 'your code', colour: 'amber'},
  dependency: {label: 'dependencies', colour: 'pink'},
  standard: {label: 'standard library', colour: 'blue'},
  runtime: {label: 'runtime', colour: 'grey'},
  kernel: {label: 'kernel', colour: 'green'},
  agent: {label: 'lagwhy’s agent', colour: 'lilac'},
  unknown: {label: 'unknown', colour: 'mist'},
};

/** @param {profileview.FlameFrame} frame */
const moduleOf = frame => frame.origin === 'dependency' && frame.module || origins[frame.origin].label;

/** Gives each module a colour. The first few dependencies get their own. @param {profileview.FlameFrame[]} frames @param {profileview.FlameStack[]} stacks */
function moduleColours(frames, stacks) {
  /** @type {Map<string, number>} */
  const weights = new Map(), names = frames.map(moduleOf);
  for (const stack of stacks) for (const i of stack.frames) weights.set(names[i], (weights.get(names[i]) ?? 0) + stack.value);
  const spare = ['pink', 'violet', 'red', 'sand'], known = new Map(Object.values(origins).map(origin => [origin.label, origin.colour]));
  return new Map([...weights].sort((a, b) => b[1] - a[1]).map(([name]) => [name, known.get(name) ?? spare.shift() ?? 'sky']));
}

/**
 * @param {profileview.FlameFrame[]} frames
 * @param {profileview.FlameStack[]} stacks
 * @param {{format: (value: number) => string, total: number, inverted: boolean, differential?: boolean, zoom?: string, choose?: (frame: number) => void}} options
 */
export function flameGraph(frames, stacks, {format, total, inverted, differential, zoom, choose}) {
  const root = new Call(-1, undefined, inverted), modules = moduleColours(frames, stacks), matched = h('span', 'hint push');
  for (const stack of stacks) root.add(stack);
  let zoomed = root, cursor = root, selected = -1;
  for (const frame of zoom?.split('.') ?? []) cursor = zoomed = zoomed.children.find(child => child.frame === Number(frame)) ?? zoomed;
  /** @type {boolean[] | undefined} */
  let hits;
  /** @type {{call: Call, x: number, width: number}[]} */
  let boxes = [];
  const surface = new Surface('Flame graph', 8 * rowHeight, paint), scroller = h('div', 'scroll flame', surface.canvas);

  function layOut() {
    boxes = zoomed.path.map(call => ({call, x: 0, width: surface.width}));
    for (let i = boxes.length - 1; i < boxes.length; i++) {
      let {x} = boxes[i];
      for (const call of boxes[i].call.children) {
        const width = surface.width * call.size / zoomed.size;
        if (!(width >= 1.5)) break;
        boxes.push({call, x, width});
        x += width;
      }
    }
    surface.draw(rowHeight * Math.max(8, 1 + most(boxes, box => box.call.depth)));
    scroller.scrollTop = (zoomed.depth - 2) * rowHeight;
  }
  surface.resized = layOut;

  /** @param {Call} call */
  function fillOf(call) {
    if (call === root || (hits && !hits[call.frame])) return colour('inset');
    if (!differential) return blend('card', modules.get(moduleOf(frames[call.frame])) ?? 'mist', hits ? 0.7 : 0.44 + call.frame % 3 * 0.04);
    const change = (call.value - call.base) / Math.max(call.value, call.base, 1);
    return blend('mist', change > 0 ? 'red' : 'blue', 0.75 * Math.abs(change));
  }

  /** @param {CanvasRenderingContext2D} pen */
  function paint(pen) {
    const all = differential ? `all: ${format(root.base)} → ${format(root.value)}` : `all: ${format(root.value - root.base)}`;
    const keyed = surface.canvas.matches(':focus-visible');
    for (const {call, x, width} of boxes) {
      const y = call.depth * rowHeight;
      pen.globalAlpha = call.depth < zoomed.depth ? 0.55 : 1;
      pen.fillStyle = fillOf(call);
      pen.beginPath();
      pen.roundRect(x + 0.5, y + 0.5, width - 1, rowHeight - 1, 2);
      pen.fill();
      if (keyed ? call === cursor : call !== root && call.frame === selected) {
        pen.strokeStyle = colour('ink');
        pen.stroke();
      }
      pen.fillStyle = colour(hits && !hits[call.frame] ? 'faint' : 'ink');
      if (width < 30) continue;
      // Where room is short, a function's own name says more than its package's.
      const name = call === root ? all : frames[call.frame].short;
      const fitting = [name, name.replace(/^[^.]*\./, ''), name.replace(/^[^.]*\.(\(.*?\)\.)?/, '')];
      fitText(pen, fitting.find(text => pen.measureText(text).width <= width - 9) ?? fitting[2], x + 5, y + rowHeight / 2 + 0.5, width - 9);
    }
  }

  /** @param {number} x @param {number} y */
  const callAt = (x, y) => boxes.find(box => box.call.depth === Math.floor(y / rowHeight) && box.x <= x && x < box.x + box.width)?.call;

  /** @param {Call | undefined} call */
  function zoomTo(call) {
    if (!call) return;
    cursor = zoomed = call;
    step({zoom: call.path.slice(1).map(one => one.frame).join('.')});
    if (call !== root) choose?.(call.frame);
    layOut();
    reveal(call);
  }

  /** @param {Call} call */
  function reveal(call) {
    const top = () => surface.canvas.getBoundingClientRect().top + call.depth * rowHeight, box = scroller.getBoundingClientRect();
    scroller.scrollTop += intoSight(top(), top() + rowHeight, box.top, box.bottom);
    scrollBy(0, intoSight(top(), top() + rowHeight, topBar, innerHeight));
  }

  /** @param {Call | undefined} call */
  function moveTo(call) {
    if (call && boxes.some(box => box.call === call)) cursor = call;
    surface.canvas.ariaLabel = `Flame graph, at ${frames[cursor.frame]?.short ?? 'all'}: ${format(cursor.value)}`;
    reveal(cursor);
    surface.draw();
  }
  /** @param {number} by */
  function sideways(by) {
    const row = boxes.map(box => box.call).filter(call => call.depth === cursor.depth);
    moveTo(row[row.indexOf(cursor) + by]);
  }

  surface.tip((x, y) => {
    const call = callAt(x, y), frame = call && frames[call.frame];
    surface.canvas.style.cursor = call ? 'pointer' : '';
    if (!frame) return null;
    const own = call.value - sum(call.children, child => child.value), change = call.value - call.base;
    return [h('b', 'mono', frame.function), h('div', 'hint', moduleOf(frame)), differential
      ? [pair('before', format(call.base)), pair('after', format(call.value)), pair('change', `${change > 0 ? '+' : ''}${format(change)}`)]
      : [pair('total', `${format(change)} · ${percent(change / total)}`), !inverted && pair('self', `${format(own)} · ${percent(own / total)}`)]];
  });
  surface.drag({click: at => zoomTo(callAt(at.x, at.y))});
  surface.keys('flame', {
    ArrowUp: () => moveTo(cursor.parent), ArrowDown: () => moveTo(cursor.children[0]), ArrowLeft: () => sideways(-1), ArrowRight: () => sideways(1),
    Enter: () => zoomTo(cursor), Escape: () => zoomTo(root),
  });

  const key = differential
    ? [{label: 'shrank or went', colour: 'blue'}, {label: 'unchanged', colour: 'mist'}, {label: 'grew or is new', colour: 'red'}]
    : [...modules].slice(0, 8).map(([label, hue]) => ({label, colour: hue}));
  return {
    element: h('div', '', scroller, h('div', 'bar key', legend(key), matched)),
    /** @param {number} frame */
    select(frame) {
      selected = frame;
      surface.draw();
    },
    /** @param {import('./stacks.js').Matches} [matches] */
    search(matches) {
      const found = hits = matches && frames.map(frame => matches(frame.function));
      matched.textContent = !found ? 'Click to zoom, and the top row to zoom out.'
        : `${percent(sum(stacks, stack => stack.frames.some(i => found[i]) ? stack.value : 0) / root.value)} is in matching functions`;
      surface.draw();
    },
  };
}

/**
 * The box that searches a flame graph and its table, in any case.
 * @param {string} value @param {profileview.FlameFrame[]} frames @param {Params | undefined} profile that they are of, if the server has it
 * @param {(matches?: import('./stacks.js').Matches) => void} show
 */
export function searchBox(value, frames, profile, show) {
  const input = h('input', {id: 'search', type: 'search', value, placeholder: 'Search  /', 'aria-label': 'Search functions', oninput() {
    remember({search: input.defaultValue = input.value});
    search();
  }});
  async function search() {
    const text = input.value;
    input.ariaBusy = 'true';
    // Half of a pattern is no mistake while it is being typed.
    const matches = await matcher(text && `(?i)${text.replace(/^\(\?i\)/, '')}`, frames, profile).catch(() => () => false);
    if (text !== input.value) return;
    input.ariaBusy = null;
    show(matches);
  }
  show();
  if (value) search();
  return input;
}
