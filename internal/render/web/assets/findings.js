// The report: findings first, each with links to its evidence, and then the figures behind them.
import {card, figures, h, meter, swatch} from './dom.js';
import {millis, most, number, percent} from './format.js';
import {lineChart} from './linechart.js';
import {hues, notices, place, sourceLine, stackList} from './parts.js';
import {link} from './route.js';
import {table} from './table.js';

/** @type {Record<string, string[]>} The views and the profiles that show each check's cause, the best first. */
const evidenceOf = {
  'allocation': ['allocs', 'cpu', 'memory'],
  'blocking-io': ['requests', 'syscall', 'timeline'],
  'channel-contention': ['requests', 'sync', 'block'],
  'connection-churn': ['requests', 'net', 'goroutines'],
  'cpu-hotspot': ['cpu', 'requests'],
  'cpu-throttling': ['requests', 'cpu', 'timeline'],
  'crash': ['goroutines', 'goroutine'],
  'deadlock': ['goroutines', 'goroutine', 'requests'],
  'descriptor-limit': ['goroutines'],
  'gc-assist': ['requests', 'allocs', 'memory'],
  'gc-marking': ['memory', 'heap', 'requests'],
  'gc-tuning': ['memory', 'allocs'],
  'goroutine-leak': ['goroutine', 'goroutines'],
  'heap-leak': ['memory', 'heap'],
  'lock-contention': ['requests', 'mutex', 'sync', 'timeline'],
  'overload': ['requests', 'cpu', 'timeline'],
  'pool-starvation': ['requests', 'sync'],
  'repeated-calls': ['requests', 'net'],
  'repeated-setup': ['cpu', 'allocs'],
  'scheduler-delay': ['requests', 'cpu', 'timeline'],
  'serial-calls': ['requests', 'net'],
  'slow-wait': ['requests', 'goroutines'],
  'socket-contention': ['requests', 'sync'],
  'stack-growth': ['cpu'],
  'stop-the-world': ['requests', 'timeline'],
};

/** @type {Record<string, string>} */
const profileLinks = {
  cpu: 'CPU profile', allocs: 'Allocations', heap: 'Heap in use', mutex: 'Mutex profile', block: 'Block profile',
  goroutine: 'Goroutine stacks', net: 'Network waits', sync: 'Sync waits', syscall: 'System calls',
};

/** @type {Record<string, string>} */
const costs = {tail: 'the tail', cpu: 'the CPU', limit: 'the limit'};

/** @param {web.Summary} summary @param {web.Finding} finding */
function evidenceLinks(summary, finding) {
  const fn = finding.culprit?.function, {report} = summary;
  /** @type {Record<string, [present: unknown, title: string, params: Params] | undefined>} */
  const views = {
    requests: [report.requests, 'The requests it delayed', {...finding.delayed}],
    timeline: [summary.trace, 'Timeline', {around: 'slowest'}],
    goroutines: [summary.trace || report.goroutines, 'Goroutines', {fn}],
    memory: [report.gc || report.memory, 'Memory and GC', {fn}],
  };
  return (evidenceOf[finding.check] ?? ['requests', 'cpu']).flatMap(name => {
    // A wait is recorded where the waiter was, and the culprit may be who held it up.
    const at = name === 'sync' && finding.places?.find(frame => frame.role.startsWith('wait'))?.function || fn;
    const sampled = summary.profiles?.includes(name) && !finding.absent?.includes(name);
    const [present, title, params] = views[name] ?? [sampled, profileLinks[name], {profile: name, only: at, fn: at}];
    return present ? [{title, href: link(views[name] ? name : 'profiles', params)}] : [];
  }).map(({title, href}, i) => h('a', {class: i ? 'button' : 'button primary', href}, title, ' →'));
}

/** @param {web.Finding} finding @param {Child} links to its evidence */
export function findingCard(finding, links) {
  const hurts = finding.severity === 'problem' && !finding.ignored, {of, share} = finding.cost;
  return h('article', `card finding ${hurts ? 'problem' : ''}`,
    h('header', '', h('span', hurts ? 'badge bad' : 'badge', finding.ignored ? 'Ignored' : hurts ? 'Problem' : 'Note'),
      h('code', {class: 'faint', title: `ID, for --ignore: ${finding.id}`}, finding.check),
      share > 0 && h('span', 'hint push', `${percent(share)} of ${costs[of] ?? of}`)),
    h('h2', '', finding.summary),
    h('ul', 'evidence', [...finding.evidence ?? [], finding.estimate].map(sentence => sentence && h('li', '', unbroken(sentence)))),
    finding.places && h('dl', 'terms places', finding.places.map(frame => [h('dt', '', frame.role),
      h('dd', '', place(frame), frame.version && h('span', 'hint', ` · ${frame.module} ${frame.version}`), sourceLine(frame))])),
    finding.fix && h('p', 'fix', h('b', '', 'Fix '), finding.fix),
    h('div', 'bar', links, h('code', 'faint push', finding.id)),
    finding.stack?.length && h('details', '', h('summary', '', 'Stack'), stackList(finding.stack)));
}

/** @param {web.Summary} summary */
function timeCard({time_rows: rows, activities, tail_name: tail}) {
  if (!rows) return null;
  const longest = most(rows, row => Math.max(row.Typical, row.Slowest));
  /** @param {string} label */
  const hue = label => hues[activities.find(activity => activity.Label === label)?.Key ?? 'waiting'];
  return card('Where a request’s time goes', h('a', {class: 'push hint-link', href: link('requests')}, 'Explore'), table(rows, [
    {title: '', kind: 'wide', cell: row => [h('div', '', swatch(hue(row.Label)), row.Label), h('div', 'under', meter([{share: row.Slowest / longest, colour: hue(row.Label)}]))]},
    {title: 'typical', kind: 'number', cell: row => row.Typical < 0.001 ? '–' : millis(row.Typical)},
    {title: tail, kind: 'number', cell: row => h('b', '', row.Slowest < 0.001 ? '–' : millis(row.Slowest))},
  ]));
}

/** Keeps a figure and its unit on one line. @param {string} text */
export const unbroken = text => text.replace(/(\d) (?=\p{L})/gu, '$1\u00a0');

/** @param {string[][]} pairs @param {string} [kind] */
export const terms = (pairs, kind = '') => h('dl', `terms ${kind}`, pairs.map(([term, text]) => [h('dt', '', term), h('dd', '', unbroken(text))]));

/** @param {web.Wording} wording */
export function loadCard({load_vitals: vitals, report}) {
  if (!vitals) return null;
  const points = report.load?.series ?? [], xs = points.map(point => point.second * 1e9);
  return card('Load', 'as its clients saw it', terms(vitals.map(vital => [vital.Label, vital.Text])), points.length > 2 && h('div', 'pairs',
    lineChart({label: 'Latency over time', format: millis, height: 140}, xs, [
      {label: 'p99', colour: 'red', values: points.map(point => point.p99_ms ?? NaN)},
      {label: 'p50', colour: 'blue', values: points.map(point => point.p50_ms ?? NaN)}]).element,
    lineChart({label: 'Replies over time', format: number, height: 140}, xs, [
      {label: 'replies a second', colour: 'blue', style: 'area', values: points.map(point => point.rate)},
      {label: 'errors', colour: 'red', values: points.map(point => point.errors || NaN)}]).element));
}

/** The figures beside a page's name. @param {web.Wording} wording @returns {[string, string][]} */
export function headline({how = []}) {
  return how.map(phrase => {
    const [first, ...rest] = phrase.split(' ');
    return /^p\d/.test(first) ? [first, rest.join(' ')] : ['errors', first === 'no' ? '0' : first];
  });
}

/** @param {web.Wording} wording */
export function tableCards({tables = []}) {
  return tables.map(({title, rows: [heading, ...rows]}) => {
    const names = Math.max(heading.indexOf('target'), 0);
    return card(title, null, table(rows, heading.map((text, i) => ({title: text, kind: i === names ? 'wide' : 'number', cell: row => row[i]}))));
  });
}

/** @param {report.Report} report */
export function notMeasuredCard({not_measured: gaps}) {
  return gaps?.length && card('Not measured', null, terms(gaps.map(one => [one.what, one.how]), 'stacked'));
}

/** @param {web.Summary} summary */
export function findingsView(summary) {
  const {report} = summary;
  return [
    h('div', 'bar heading', h('div', '', h('h1', '', summary.name), h('p', 'faint', summary.what?.join(' · '))), h('div', 'push', figures(headline(summary)))),
    h('div', 'beside',
      h('div', 'rows',
        summary.verdict && h('div', 'card verdict', h('h2', '', summary.verdict)),
        summary.findings?.map(finding => findingCard(finding, evidenceLinks(summary, finding))),
        notices(report.warnings),
        tableCards(summary),
        loadCard(summary)),
      h('div', 'rows',
        timeCard(summary),
        summary.vitals && card('Figures', null, terms(summary.vitals.map(vital => [vital.Label, vital.Text]))),
        notMeasuredCard(report),
        report.ruled_out?.length && card('Ruled out', null, h('details', {open: Boolean(summary.verdict)},
          h('summary', '', `${report.ruled_out.length} causes, and why`), terms(report.ruled_out.map(one => [one.check, one.why]), 'stacked'))),
        card('Evidence', null, h('details', '', h('summary', '', [...new Set(report.inputs?.map(input => input.kind))].join(', ')),
          terms((report.inputs ?? []).map(input => [input.kind, input.name])))))),
  ];
}
