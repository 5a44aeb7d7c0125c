// Builds elements. Every string becomes a text node, so evidence can never act as markup.
import {forGood} from './kept.js';

/** @typedef {Node | string | number | false | null | undefined} Leaf */
/** @typedef {Leaf | (Leaf | Leaf[])[]} Child */

/** @param {Child[]} children */
export function nodes(children) {
  return children.flat(2).filter(Boolean).map(child => child instanceof Node ? child : String(child));
}

/**
 * Makes an element. A function under onclick or the like is a listener, and style is an object.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Record<string, unknown>} [attributes] or just the class
 * @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(typeof attributes === 'string' ? {class: attributes} : attributes)) {
    if (typeof value === 'function') element.addEventListener(name.slice(2), /** @type {EventListener} */ (value));
    else if (name === 'style') Object.assign(element.style, value);
    else if (value !== undefined && value !== false && value !== '') element.setAttribute(name, String(value));
  }
  element.append(...nodes(children));
  return element;
}

/** @param {Element} element @param {Child[]} children */
export function fill(element, ...children) {
  element.replaceChildren(...nodes(children));
}

/** @param {string} title @param {Child} beside text explains the title, and elements follow it @param {Child[]} body */
export function card(title, beside, ...body) {
  return h('section', 'card', h('header', '', h('h2', '', title), typeof beside === 'string' ? h('span', 'hint', beside) : beside), ...body);
}

/** Says what is missing and how to get it. @param {string} title @param {string} how @param {string} [command] */
export function empty(title, how, command) {
  return h('div', 'empty', h('h2', '', title), h('p', '', how), command && h('code', '', command));
}

/** @type {Set<Promise<void>>} */
const awaited = new Set();

/** Waits until all that later() has been given has come. */
export async function arrived() {
  while (awaited.size) await Promise.all(awaited);
}

/** Shows a spinner until the content comes. @param {string} doing @param {Promise<Child>} content */
export function later(doing, content) {
  const place = h('div', {class: 'rows', 'aria-busy': 'true'}, h('div', 'empty', h('div', 'spinner'), h('p', '', doing)));
  const shown = content.catch(error => h('div', 'card', empty('This cannot be shown', error.message))).then(child => {
    fill(place, child);
    place.removeAttribute('aria-busy');
    awaited.delete(shown);
  });
  awaited.add(shown);
  return place;
}

/** @param {[string, string][]} pairs of a name and a figure */
export function figures(pairs) {
  return h('dl', 'figures', pairs.map(([name, value]) => h('div', '', h('dt', '', name), h('dd', '', value))));
}

/** @param {string} colour the name of a variable in style.css */
export function swatch(colour) {
  return h('span', {class: 'swatch', style: {background: `var(--${colour})`}});
}

/** @param {{label: string, colour: string}[]} entries */
export function legend(entries) {
  return h('div', 'legend', entries.map(entry => h('span', '', swatch(entry.colour), entry.label)));
}

/** A bar of parts, each a share of the whole width. @param {{share: number, colour: string, label?: string}[]} parts */
export function meter(parts) {
  return h('div', 'meter', parts.filter(part => part.share > 0.002).map(part =>
    h('span', {title: part.label, style: {width: `${100 * part.share}%`, background: `var(--${part.colour})`}})));
}

/** @param {string} label @param {string[][]} options values and their labels @param {string} chosen @param {(value: string) => void} choose */
export function segments(label, options, chosen, choose) {
  return h('div', {class: 'segments', role: 'group', 'aria-label': label}, options.map(([value, text]) =>
    h('button', {id: `${label}-${value}`, 'aria-pressed': String(value === chosen), onclick: () => choose(value)}, text)));
}

/** @param {string} label @param {string[][]} options values and their labels @param {string} chosen @param {(value: string) => void} choose */
export function menu(label, options, chosen, choose) {
  const select = h('select', {id: label, 'aria-label': label, onchange: () => choose(select.value)}, options.map(([, text]) => h('option', '', text)));
  options.forEach(([value], i) => { select.options[i].value = value; });
  select.value = chosen;
  return select;
}

/** The bar at the top of a page, with the switch between themes. @param {string} subject @param {Child[]} children */
export function topBar(subject, ...children) {
  return h('header', 'top', h('span', 'brand', 'lagwhy'), h('span', {class: 'subject', title: subject}, subject), ...children,
    h('button', {id: 'theme', class: 'push', title: 'Light or dark (t)', 'aria-label': 'Switch between light and dark', onclick: switchTheme}, '◐'));
}

const systemDark = matchMedia('(prefers-color-scheme: dark)');
systemDark.addEventListener('change', () => dispatchEvent(new Event('theme')));

const keptTheme = forGood.get('theme');
if (keptTheme) document.documentElement.dataset.theme = keptTheme;

export function switchTheme() {
  const {dataset} = document.documentElement;
  dataset.theme = (dataset.theme ? dataset.theme === 'dark' : systemDark.matches) ? 'light' : 'dark';
  forGood.set('theme', dataset.theme);
  dispatchEvent(new Event('theme'));
}
