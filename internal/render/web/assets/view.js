// The page of lagwhy view: its tabs, its keys, and the drawing of whichever view the URL names.
import {ask} from './api.js';
import {hideTip} from './chart.js';
import {compareView} from './compare.js';
import {arrived, empty, fill, h, later, switchTheme, topBar} from './dom.js';
import {findingsView} from './findings.js';
import {goroutinesView} from './goroutines.js';
import {memoryView} from './memory.js';
import {profilesView} from './profiles.js';
import {requestsView} from './requests.js';
import {current, link} from './route.js';
import {timelineView} from './timeline.js';

// One of a fleet's captures is read only now, which takes a while and may fail: then the reason stays on the page.
/** @type {web.Summary} */
const summary = await new Promise(show => fill(document.body, h('main', {'data-view': 'opening'}, later('Reading the evidence', ask('summary').then(show).then(() => null)))));
const {report} = summary;

/** @type {{name: string, title: string, present: unknown, draw: (summary: web.Summary, params: Record<string, string | undefined>) => Child | Promise<Child>}[]} */
const views = [
  {name: 'findings', title: 'Findings', present: true, draw: findingsView},
  {name: 'requests', title: 'Requests', present: report.requests, draw: requestsView},
  {name: 'profiles', title: 'Profiles', present: summary.profiles, draw: profilesView},
  {name: 'timeline', title: 'Timeline', present: summary.trace, draw: timelineView},
  {name: 'goroutines', title: 'Goroutines', present: summary.trace || report.goroutines, draw: goroutinesView},
  {name: 'memory', title: 'Memory and GC', present: report.gc || report.memory, draw: memoryView},
  {name: 'compare', title: 'Compare', present: summary.comparison, draw: compareView},
];

const shortcuts = [
  ['1 to 7', 'Go to a view'], ['/', 'Search'], ['t', 'Light or dark'], ['?', 'This list'],
  ['↑ ↓ Enter', 'Move in a table, and choose'], ['↑ ↓ ← → Enter', 'Move in a flame graph, and zoom'],
  ['w s a d', 'Zoom and pan the timeline'], ['Esc', 'Zoom out, or clear the selection'],
];
const help = h('dialog', {class: 'card', onclick: () => help.close()}, h('h2', '', 'Keys'),
  shortcuts.map(([keys, effect]) => h('div', 'pair', h('span', '', effect), h('kbd', '', keys))));

const problems = (summary.findings ?? []).filter(finding => finding.severity === 'problem' && !finding.ignored).length;
const tabs = views.map((view, i) => h('a', {href: link(view.name), class: !view.present && 'absent'},
  view.title, i === 0 && problems > 0 && h('span', 'badge bad', problems)));
const nav = h('nav', {'aria-label': 'Views'}, tabs), main = h('main', {class: 'rows', tabindex: -1});
fill(document.body, topBar(summary.name, nav,
  summary.in_fleet && h('a', {class: 'button', href: '../../'}, '← All instances'),
  h('button', {title: 'Keys (?)', 'aria-label': 'Show the keys', onclick: () => help.showModal()}, '?')), main, help);

/** Waits while a button is down or a menu is open, since to replace either would lose the choice. */
async function released() {
  while (document.querySelector('main :is(:active, select:open)')) await new Promise(next => setTimeout(next, 20));
}

/** @param {(typeof views)[number]} view @param {Record<string, string | undefined>} params */
async function contentOf(view, params) {
  try {
    return await view.draw(summary, params);
  } catch (error) {
    if (error instanceof TypeError) console.error(error);
    return h('div', 'card', empty('This cannot be shown', /** @type {Error} */ (error).message),
      h('p', 'centred', h('a', {href: link(view.name)}, `Back to ${view.title}`)));
  }
}

/** Puts new content in place of the same view's, with the focus and any text that is being typed. @param {Child} content */
function replace(content) {
  const was = document.activeElement;
  // Holding the height keeps the page from jumping while the charts find their size.
  main.style.minHeight = `${Math.min(main.offsetHeight, scrollY + innerHeight - 48)}px`;
  const left = main.contains(was) ? was : null, box = left instanceof HTMLInputElement ? left : undefined, caret = box && [box.selectionStart, box.selectionEnd];
  left?.addEventListener('focusout', event => event.stopImmediatePropagation(), {capture: true, once: true}); // it is not the user who leaves
  fill(main, content);
  const is = left?.id ? document.getElementById(left.id) : null;
  is?.focus({preventScroll: true});
  if (!box || !caret || !(is instanceof HTMLInputElement)) return;
  // A box's default value is what it last put in the URL.
  if (box.value !== box.defaultValue) is.value = box.value;
  is.setSelectionRange(caret[0], caret[1]);
}

let drawing = 0;

/** @returns {Promise<void>} */
async function draw() {
  const {view: name, params} = current(), asked = location.hash, turn = ++drawing;
  const view = views.find(one => one.name === (name || (summary.comparison && 'compare'))) ?? views[0], same = main.dataset.view === view.name;
  tabs.forEach((tab, i) => { tab.ariaCurrent = views[i] === view ? 'page' : null; });
  nav.scrollLeft = tabs[views.indexOf(view)].offsetLeft - nav.offsetLeft - nav.clientWidth / 3;
  main.ariaBusy = 'true';
  const content = await contentOf(view, params);
  // What is on the page stays in use while its successor is made, unless that takes long.
  if (same) await Promise.race([arrived(), new Promise(enough => setTimeout(enough, 2000))]);
  await released();
  if (turn !== drawing) return;
  if (location.hash !== asked) return draw();
  hideTip();
  if (same) replace(content);
  else {
    main.style.minHeight = '';
    fill(main, content);
    scrollTo(0, 0);
  }
  main.dataset.view = view.name;
  main.ariaBusy = null;
  document.title = `${view.title} · ${summary.name} · lagwhy`;
}

addEventListener('hashchange', draw);
addEventListener('keydown', event => {
  const typing = event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement;
  if (typing || event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
  const view = views[Number(event.key) - 1], search = document.getElementById('search');
  if (view) location.hash = link(view.name);
  else if (event.key === 't') switchTheme();
  else if (event.key === '?') help.showModal();
  else if (event.key === '/' && search) search.focus();
  else return;
  event.preventDefault();
});
await draw();
