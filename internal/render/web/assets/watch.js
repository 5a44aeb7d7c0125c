// The live page of lagwhy watch. Every second it asks for all that it shows.
import {card, fill, h, segments, switchTheme, topBar} from './dom.js';
import {bytes, duration, plural} from './format.js';
import {readJSON} from './json.js';
import {charts, formatOf} from './watchcharts.js';

const ranges = [['60', '1 min'], ['300', '5 min'], ['3600', '1 h'], ['0', 'All']];
const sources = new Map([['agent', 'the agent'], ['prometheus', 'its Prometheus endpoint'], ['pprof', 'pprof alone']]);
const recorders = new Map([['stream', ' and a streamed trace'], ['flight', ' and its flight recorder']]);

/** A part of the page that is rebuilt only when its data changes, so that focus and selection survive. @param {HTMLElement} element */
function part(element) {
  let shown = '';
  /** @param {unknown} data @param {() => import('./dom.js').Child} build */
  const show = (data, build) => {
    const text = JSON.stringify(data);
    if (text !== shown) fill(element, build());
    shown = text;
  };
  return {element, show};
}

const status = part(h('span', {id: 'status', class: 'bar', role: 'status'}));
const notices = part(h('div', {id: 'notices', class: 'rows'}));
const captures = part(h('div', {id: 'captures'})), growth = part(h('div', {id: 'growth'})), gaps = part(h('div', {id: 'gaps'}));
const range = h('span'), grid = charts();
const bar = topBar('', status.element, range);
document.body.append(bar, h('main', 'rows', notices.element,
  h('div', 'beside', grid.element, h('div', 'rows', captures.element, growth.element, gaps.element))));
addEventListener('keydown', event => event.key === 't' && !event.ctrlKey && !event.metaKey && switchTheme());

/** The time of day, with the date unless that is today. @param {string} time */
function when(time) {
  const at = new Date(time), clock = at.toLocaleTimeString('en-GB');
  return at.toDateString() === new Date().toDateString() ? clock : `${at.toLocaleDateString('en-GB', {day: 'numeric', month: 'short'})} ${clock}`;
}

/** @param {watch.Incident} incident @param {boolean} served whether its files can still be had */
function incidentRow(incident, served) {
  const [first] = incident.findings, name = encodeURIComponent(incident.capture), problem = first?.severity === 'problem';
  return h('article', 'incident',
    h('div', 'bar', h('b', '', when(incident.time)),
      incident.triggers.map(one => h('span', {class: 'badge', title: one.handler}, `${one.trigger}: ${formatOf(one.figure)(one.peak)}`))),
    h('p', problem ? 'verdict bad' : 'verdict', incident.error ? `It cannot be diagnosed: ${incident.error}` : problem ? first.summary : 'No check found a problem'),
    problem && first.function && h('p', 'mono', first.role && h('span', 'faint', `${first.role} `), first.function, ' ', h('span', 'faint', first.position)),
    incident.slowest && h('p', 'hint', incident.slowest),
    incident.lost && h('p', 'notice', `The capture is lost: ${incident.lost}`),
    !incident.lost && served && h('div', 'bar', h('a', {class: 'button primary', href: `reports/${name}`, target: '_blank'}, 'Open the report'),
      h('a', {class: 'button', href: `captures/${name}`, download: incident.capture, title: incident.capture}, `Download ${bytes(incident.bytes)}`)));
}

/** @param {watch.TriggerState} one @param {boolean} running */
function triggerBadge({trigger, armed, over, firings}, running) {
  const on = armed && running;
  return h('span', {class: !on ? 'badge' : over ? 'badge bad' : 'badge good', title: `Over its limit ${plural(firings, 'time')}`},
    trigger, firings > 0 && ` ×${firings}`, !on && ', not armed');
}

/** @param {watch.TriggerState} one */
function skippedRow({trigger, figure, skipped}) {
  return skipped && h('p', 'hint', `Not captured, for following an incident: ${trigger} ${plural(skipped.count, 'time')}, `,
    `up to ${formatOf(figure)(skipped.peak)}, last at ${when(skipped.last)}.`);
}

/** @param {watch.Update} update @param {boolean} running */
function capturesCard({triggers, incidents, recording, dir}, running) {
  if (!triggers.length) {
    return card('Captures', '', h('p', 'faint', 'A trigger saves and diagnoses the seconds before a spike. Start the watch with one:'),
      h('code', 'command', '--trigger \'latency>300ms\''));
  }
  return card('Captures', `in ${dir}`,
    h('div', 'bar', triggers.map(one => triggerBadge(one, running))),
    triggers.map(skippedRow),
    recording && running && h('div', 'incident bar', h('span', 'spinner'), 'Recording until it is over'),
    !recording && !incidents.length && !triggers.some(one => one.firings) && h('p', 'faint', 'No trigger has fired yet.'),
    incidents.toReversed().map(incident => incidentRow(incident, running)));
}

/** @param {watch.Site} site */
function siteRow(site) {
  const top = Math.max(...site.series), amount = site.kind === 'heap' ? bytes(site.gained) : plural(site.gained, 'goroutine');
  return h('div', 'site',
    h('div', '', h('p', 'mono', site.function, ' ', h('span', 'faint', site.position)),
      h('p', '', `+${amount} in ${duration(site.seconds * 1e9)} `, site.steady && h('span', 'badge bad', 'steady'))),
    h('div', {class: 'spark', 'aria-hidden': 'true'}, site.series.map(value =>
      h('span', {style: {height: `${100 * value / top}%`, background: `var(--${site.steady ? 'red' : 'grey'})`}}))));
}

/** @param {watch.Gap} gap */
function gapRow(gap) {
  const length = gap.to ? Date.parse(gap.to) - Date.parse(gap.from) : 0;
  const what = !gap.to ? 'no answer since' : length ? `no answer for ${duration(length * 1e6)}${gap.restarted ? ', and a restart' : ''}` : 'a restart';
  return h('p', {title: gap.why}, h('b', '', when(gap.from)), ` ${what}`);
}

/** @param {watch.Update} update */
function show(update) {
  const {up, recording, source, recorder} = update, lost = up ? undefined : update.gaps.at(-1);
  const subject = bar.querySelector('.subject');
  if (subject) Object.assign(subject, {textContent: update.name ?? update.target, title: update.target});
  status.show([up, recording, source, recorder], () => [
    h('span', up && !recording ? 'badge good' : 'badge bad', !up ? 'No answer' : recording ? 'Recording' : 'Live'),
    h('span', 'hint', `through ${sources.get(source)}${recorders.get(recorder ?? '') ?? ''}`)]);
  const texts = [...lost ? [`Since ${when(lost.from)}, ${lost.why}. The watch keeps trying.`] : [], ...update.warnings];
  notices.show(texts, () => texts.map(text => h('p', 'notice', text)));
  captures.show([update.triggers, update.incidents, recording], () => capturesCard(update, true));
  growth.show(update.growth, () => card('Growth by site', 'live memory and goroutines',
    update.growth.length ? update.growth.map(siteRow) : h('p', 'faint', 'No line has gained 6 MB or 20 goroutines.')));
  gaps.show(update.gaps, () => update.gaps.length > 0 && card('Gaps', 'shaded grey in the charts', update.gaps.slice(-8).reverse().map(gapRow)));
  grid.update(update);
}

/** Leaves the last update up, without anything that claims to be going on. @param {watch.Update | undefined} last @param {string} why */
function showStopped(last, why) {
  status.show(why, () => [h('span', 'badge', 'Stopped'), h('span', 'hint', why)]);
  notices.show([], () => []);
  if (!last) return;
  captures.show('stopped', () => capturesCard(last, false));
  grid.update({...last, figures: {}});
}

let seconds = '', asked = 0, timer = 0;
/** @type {watch.Update | undefined} */
let latest;

async function poll() {
  clearTimeout(timer);
  const turn = ++asked;
  const response = await fetch(`state?seconds=${seconds}`, {signal: AbortSignal.timeout(10000)}).catch(() => undefined);
  const update = response?.ok ? await readJSON(response).catch(() => undefined) : undefined;
  if (turn !== asked) return;
  // A tab out of sight costs the watch nothing, and catches up when it is shown.
  if (!document.hidden) timer = setTimeout(poll, update ? 1000 : 5000);
  if (update) show(latest = update);
  else showStopped(latest, response?.status === 401 ? 'this page has the token of an earlier watch: open the new URL' : 'lagwhy watch is not running');
}

/** @param {string} chosen */
function follow(chosen) {
  seconds = chosen;
  history.replaceState(null, '', `#${seconds}`);
  const focused = range.contains(document.activeElement);
  fill(range, segments('range', ranges, seconds, follow));
  if (focused) document.getElementById(`range-${seconds}`)?.focus();
  poll();
}

document.addEventListener('visibilitychange', () => document.hidden || poll());
follow(ranges.find(([value]) => location.hash === `#${value}`)?.[0] ?? '300');
