// The layer under every chart: a sharp canvas that follows its width and the theme, axes and the tooltip.
import {fill, h, swatch} from './dom.js';
import {clamp} from './scale.js';

export * from './scale.js';

/** @type {Map<string, string>} */
const colours = new Map();

/** The present value of a colour in style.css. @param {string} name */
export function colour(name) {
  let value = colours.get(name);
  if (!value) {
    const probe = document.body.appendChild(h('span', {style: {color: `var(--${name})`}}));
    colours.set(name, value = getComputedStyle(probe).color);
    probe.remove();
  }
  return value;
}

/** The colour a share of the way from one to another. @param {string} from @param {string} to @param {number} share */
export function blend(from, to, share) {
  const [a, b] = [from, to].map(name => (colour(name).match(/[\d.]+/g) ?? []).map(Number));
  return `rgb(${[0, 1, 2].map(i => Math.round(a[i] + (b[i] - a[i]) * share))})`;
}

addEventListener('theme', () => {
  colours.clear();
  for (const canvas of document.querySelectorAll('canvas')) canvas.dispatchEvent(new Event('repaint'));
});

export const font = '11px Inter, system-ui, sans-serif';

/** A Surface is a canvas as wide as its parent. All coordinates are CSS pixels. */
export class Surface {
  width = 0;
  #queued = false;

  /** @param {string} label for screen readers @param {number} height @param {(pen: CanvasRenderingContext2D) => void} paint */
  constructor(label, height, paint) {
    this.height = height;
    this.paint = paint;
    this.canvas = h('canvas', {role: 'img', 'aria-label': label, style: {height: `${height}px`}, onrepaint: () => this.draw(), onpointerleave: hideTip});
    /** Called when the width is first known, and when it changes. */
    this.resized = () => {};
    new ResizeObserver(([{contentRect: {width}}]) => {
      if (!width || width === this.width) return;
      this.width = width;
      this.#paintNow();
      this.resized();
    }).observe(this.canvas);
  }

  /** Paints before the next frame. @param {number} [height] */
  draw(height = this.height) {
    this.height = height;
    this.canvas.style.height = `${height}px`;
    if (this.#queued) return;
    this.#queued = true;
    requestAnimationFrame(() => {
      this.#queued = false;
      this.#paintNow();
    });
  }

  #paintNow() {
    const pen = this.canvas.getContext('2d');
    if (!pen || !this.width) return;
    const density = Math.min(devicePixelRatio, 16000 / this.height); // browsers refuse a taller canvas
    this.canvas.width = Math.round(this.width * density);
    this.canvas.height = Math.round(this.height * density);
    pen.scale(density, density);
    pen.font = font;
    pen.textBaseline = 'middle';
    this.paint(pen);
  }

  /** Shows what describe says of the point under the pointer. @param {(x: number, y: number) => import('./dom.js').Child} describe */
  tip(describe) {
    this.canvas.addEventListener('pointermove', event => showTip(event, !event.buttons && describe(event.offsetX, event.offsetY)));
  }

  /**
   * Tells a drag from a click.
   * @param {{move?: (from: Point, to: Point) => void, end?: (from: Point, to: Point) => void, click?: (at: Point) => void}} on
   */
  drag(on) {
    /** @type {Point | undefined} */
    let from;
    let moved = false;
    /** @param {PointerEvent} event */
    const point = event => ({x: event.offsetX, y: event.offsetY});
    this.canvas.addEventListener('pointerdown', event => {
      if (event.button) return;
      [from, moved] = [point(event), false];
      this.canvas.setPointerCapture(event.pointerId);
    });
    this.canvas.addEventListener('pointermove', event => {
      if (!from) return;
      moved ||= Math.hypot(event.offsetX - from.x, event.offsetY - from.y) > 3;
      if (moved) on.move?.(from, point(event));
    });
    this.canvas.addEventListener('pointercancel', () => { from = undefined; });
    this.canvas.addEventListener('pointerup', event => {
      if (from && moved) on.end?.(from, point(event));
      else if (from) on.click?.(from);
      from = undefined;
    });
  }

  /**
   * Lets the canvas take the focus, and act on keys.
   * @param {string} id @param {Record<string, () => void>} actions by key
   * @param {boolean} [anywhere] it takes them wherever the focus is, as the only chart of its view
   */
  keys(id, actions, anywhere) {
    Object.assign(this.canvas, {id, tabIndex: 0, role: 'application'});
    /** @param {KeyboardEvent} event */
    const act = event => {
      if (event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(actions, event.key)) return;
      event.preventDefault();
      actions[event.key]();
    };
    if (anywhere) takesKeys.set(this.canvas, act);
    else this.canvas.addEventListener('keydown', act);
  }
}

/** @type {WeakMap<HTMLCanvasElement, (event: KeyboardEvent) => void>} */
const takesKeys = new WeakMap();

document.addEventListener('keydown', event => {
  const inUse = event.target instanceof Element && event.target.closest(event.key.length > 1 ? 'input, dialog, select' : 'input, dialog');
  if (!inUse) for (const canvas of document.querySelectorAll('canvas')) takesKeys.get(canvas)?.(event);
});

/** @typedef {{x: number, y: number}} Point */
/** @typedef {import('./scale.js').Scale} Scale */
/** @typedef {(value: number, step: number) => string} Format */

/** Draws upright grid lines, and their labels at labelY. @param {CanvasRenderingContext2D} pen @param {Scale} x @param {Format} format @param {number} top @param {number} bottom @param {number} labelY */
export function xAxis(pen, x, format, top, bottom, labelY) {
  const ticks = x.ticks((x.to - x.from) / 90), step = ticks[1] - ticks[0] || ticks[0] || 1;
  pen.textAlign = 'center';
  for (const tick of ticks) {
    const at = Math.round(x.at(tick)), text = format(tick, step), half = pen.measureText(text).width / 2;
    pen.fillStyle = colour('grid');
    pen.fillRect(at, top, 1, bottom - top);
    pen.fillStyle = colour('faint');
    pen.fillText(text, clamp(at, half, x.to - half), labelY);
  }
  pen.textAlign = 'left';
}

/** Draws level grid lines, labelled on the left. @param {CanvasRenderingContext2D} pen @param {Scale} y @param {Format} format @param {number} left @param {number} right @param {number} [least] step between ticks */
export function yAxis(pen, y, format, left, right, least = 0) {
  const ticks = y.ticks(Math.abs(y.to - y.from) / 30).filter(tick => !least || tick % least === 0);
  pen.textAlign = 'right';
  for (const tick of ticks) {
    const at = Math.round(y.at(tick));
    pen.fillStyle = colour('grid');
    pen.fillRect(left, at, right - left, 1);
    pen.fillStyle = colour('faint');
    pen.fillText(tick ? format(tick, ticks[1] - ticks[0] || 1) : '0', left - 8, at);
  }
  pen.textAlign = 'left';
}

/** Writes as much of text as fits. @param {CanvasRenderingContext2D} pen @param {string} text @param {number} x @param {number} y @param {number} room */
export function fitText(pen, text, x, y, room) {
  if (room < 22) return;
  const width = pen.measureText(text).width;
  pen.fillText(width <= room ? text : `${text.slice(0, Math.max(1, Math.floor(text.length * (room - 12) / width)))}…`, x, y, room);
}

const tooltip = h('div', {class: 'tooltip', role: 'tooltip', hidden: true});

/** Shows content beside the pointer, or hides the tooltip if there is none. @param {{clientX: number, clientY: number}} at @param {import('./dom.js').Child} content */
export function showTip({clientX, clientY}, content) {
  tooltip.hidden = !content;
  if (!content) return;
  if (!tooltip.isConnected) document.body.append(tooltip);
  fill(tooltip, content);
  tooltip.style.left = '0';
  const {offsetWidth: width, offsetHeight: height} = tooltip;
  tooltip.style.left = `${Math.max(4, clientX + 32 + width > innerWidth ? clientX - 14 - width : clientX + 14)}px`;
  tooltip.style.top = `${Math.max(4, clientY + 20 + height > innerHeight ? clientY - 12 - height : clientY + 16)}px`;
}

export function hideTip() {
  tooltip.hidden = true;
}

/** One line of a tooltip. @param {string} name @param {string} value @param {string} [hue] */
export function pair(name, value, hue) {
  return h('div', 'pair', h('span', '', hue && swatch(hue), name), h('span', '', value));
}
