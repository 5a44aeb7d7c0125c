// Goroutines by group, down to the slowest individuals, and the program's own tasks and regions.
import {ask, bundle} from './api.js';
import {card, fill, h, later, legend, meter, swatch} from './dom.js';
import {duration, moment, most, number, plural, short, sum} from './format.js';
import {lineChart} from './linechart.js';
import {activityNames, hues, needsTrace, place} from './parts.js';
import {go, link, remember, timelineLink} from './route.js';
import {figure, table} from './table.js';
import {waitsCard} from './waits.js';

/** @param {timeline.Group['times']} times */
const total = times => sum(Object.values(times), time => time ?? 0);

/** The activities that any of the rows spent time on. @param {{times: timeline.Group['times']}[]} rows */
const activitiesOf = rows => Object.keys(activityNames).filter(name => rows.some(row => row.times[name]));

/** @template {{times: timeline.Group['times']}} Row @param {Row[]} rows @returns {import('./table.js').Column<Row>[]} */
function timeColumns(rows) {
  const names = activitiesOf(rows);
  /** @type {Record<string, string>} */
  const titles = {runnable: 'Ready', syscall: 'Syscall', waiting: 'Other'};
  return [
    {title: 'Share of its time', kind: 'split', cell: row => meter(names.map(name => ({share: (row.times[name] ?? 0) / total(row.times), colour: hues[name], label: activityNames[name]})))},
    ...names.map(name => figure(titles[name] ?? activityNames[name].replace(/^./, first => first.toUpperCase()), (/** @type {Row} */ row) => row.times[name] ?? 0, duration)),
  ];
}

/** @param {web.Frame | report.Frame | undefined} frame of a go statement */
const startedBy = frame => frame && h('div', 'clip under hint', 'started by ', place(frame));

/** @param {timeline.Group} group */
async function membersCard(group) {
  const members = await ask('group', {id: group.id});
  return card(short(group.function) || '(unknown)', [
    h('span', 'hint', members.length < group.count ? `the ${members.length} slowest of ${plural(group.count, 'goroutine')}` : plural(group.count, 'goroutine')),
    !bundle && h('a', {class: 'button push', href: link('timeline', {group: group.id})}, 'Show in the timeline →'),
  ], table(members, [
    {title: 'Goroutine', kind: 'wide', cell: g => bundle ? `G${g.id}` : h('a', {href: timelineLink(g.start, g.end, g.id)}, `G${g.id}`)},
    figure('Lifetime', g => g.end - g.start, duration), ...timeColumns(members),
  ], {sort: 'Running', height: '360px'}));
}

/** @param {timeline.Annotation[]} annotations */
function annotationCards(annotations) {
  const slowest = h('div', 'fills');
  /** @param {timeline.Annotation} one */
  const choose = one => fill(slowest, card(one.name, `the slowest of ${plural(one.count, one.activity)}`, table(one.slowest, [
    figure('Took', span => span.end - span.start, duration),
    {title: 'Started', kind: 'wide', cell: span => h('a', {href: timelineLink(span.start, span.end, span.goroutine)}, moment(span.start, 1e5))},
  ], {sort: 'Took', height: '300px'})));
  choose(annotations[0]);
  return h('div', 'halves', card('Tasks and regions', null, table(annotations, [
    {title: 'Name', kind: 'wide', by: one => one.name, cell: one => [one.name, ' ', h('span', 'hint', one.activity)]},
    figure('Count', one => one.count, number), figure('Total', one => one.total, duration), figure('Mean', one => one.total / one.count, duration),
  ], {sort: 'Total', height: '300px', choose, chosen: one => one === annotations[0]})), slowest);
}

/** @param {Record<string, string | undefined>} params */
async function traced(params) {
  const trace = await ask('trace'), members = h('div');
  const groups = (trace.groups ?? []).filter(group => group.count && (params.system || !group.system));
  const first = groups.find(group => String(group.id) === params.group) ?? groups.find(group => group.function === params.fn) ?? groups.at(0);
  /** @param {timeline.Group} group */
  const open = group => fill(members, later('', membersCard(group)));
  if (first) open(first);
  return [
    card('Goroutines by where they start', [h('span', 'hint', `${number(trace.goroutines)} in ${duration(trace.duration)} of trace`),
      h('button', {'id': 'system', 'class': 'push', 'aria-pressed': String(Boolean(params.system)), 'onclick': () => go({system: params.system ? '' : 1})}, 'Include the runtime’s')],
    legend(activitiesOf(groups).map(name => ({label: activityNames[name], colour: hues[name]}))),
    table(groups, [
      {title: 'Function', kind: 'wide', by: group => group.function, cell: group => [
        h('div', 'clip', h('code', {title: group.function}, short(group.function) || '(never ran in the trace)')), startedBy(trace.started_by[group.function])]},
      figure('Count', group => group.count, number), ...timeColumns(groups),
    ], {sort: 'Running', height: '360px', chosen: group => group === first, choose(group) {
      remember({group: group.id});
      open(group);
    }})),
    members,
    trace.annotations && annotationCards(trace.annotations),
  ];
}

const groupHues = ['blue', 'amber', 'green', 'pink', 'sky', 'red'];
/** @type {Record<string, string | undefined>} */
const phases = {before: 'before the load', start: 'as the window opened', end: 'as the window closed', after: 'after the load'};

/** The given groups, and all others, at each snapshot. @param {report.GoroutineSnapshot[]} snapshots @param {report.GoroutineGroup[]} groups */
function overTime(snapshots, groups) {
  const timed = snapshots.some(one => one.seconds), xs = snapshots.map((one, i) => timed ? (one.seconds ?? 0) * 1e9 : i + 1);
  /** @type {import('./chart.js').Format} */
  const formatX = (at, step) => timed ? [moment(at, step), at ? phases[snapshots[xs.indexOf(at)]?.phase ?? ''] : ''].filter(Boolean).join(', ')
    : Number.isInteger(at) ? `snapshot ${at}` : '';
  const [from, to] = ['start', 'end'].map(phase => snapshots.findIndex(one => one.phase === phase));
  return lineChart({label: 'Goroutines at each snapshot', format: number, formatX, height: 170, whole: true, stacked: true, legend: false}, xs, [
    ...groups.map((group, i) => ({label: short(group.function), colour: groupHues[i], values: group.counts ?? []})),
    {label: 'all others', colour: 'mist', values: snapshots.map((one, i) => one.count - sum(groups, group => group.counts?.[i] ?? 0))},
  ], from < 0 || to < 0 ? [] : [{from: xs[from], to: xs[to], colour: 'grey'}]).element;
}

/** @param {report.Goroutines} goroutines @param {string | undefined} fn @param {((group: report.GoroutineGroup) => void) | undefined} choose */
function snapshotsCard({count, snapshots, groups}, fn, choose) {
  /** @param {report.GoroutineGroup} group */
  const peak = group => most(group.counts ?? [], one => one);
  const all = groups ?? [], charted = all.toSorted((a, b) => peak(b) - peak(a)).slice(0, snapshots ? groupHues.length : 0);
  const drained = snapshots?.at(-1)?.phase === 'after' ? snapshots.at(-1) : undefined;
  return card('Goroutines by where they are', drained ? `${number(count)} under load, and ${number(drained.count)} after it` : `${number(count)} at the last snapshot`,
    snapshots && overTime(snapshots, charted), table(all, [
      {title: 'Where', kind: 'wide', cell: group => [
        h('div', 'clip', snapshots && swatch(groupHues[charted.indexOf(group)] ?? 'mist'), place(group), ' ', h('span', 'hint', group.state)),
        startedBy(group.started_by) ?? (group.starts_in && h('div', 'clip under hint', 'starts in ', h('code', '', short(group.starts_in))))]},
      figure('Count', group => group.count, number),
      ...snapshots ? [figure('Growth', (/** @type {report.GoroutineGroup} */ group) => group.growth ?? 0, growth => `${growth > 0 ? '+' : ''}${number(growth)}`), figure('Peak', peak, number)] : [],
      ...drained ? [figure('After the load', (/** @type {report.GoroutineGroup} */ group) => group.counts?.at(-1) ?? 0, number)] : [],
    ], {sort: 'Count', height: '300px', chosen: group => group.function === fn, choose}));
}

/** @param {web.Summary} summary @param {Record<string, string | undefined>} params */
export function goroutinesView({trace, report: {goroutines, findings}, profiles}, params) {
  if (!trace && !goroutines) return needsTrace('No goroutines to show', 'They come from an execution trace, a goroutine profile or a dump.');
  const snapshot = goroutines && snapshotsCard(goroutines, params.fn,
    profiles?.includes('goroutine') ? group => { location.hash = link('profiles', {profile: 'goroutine', only: group.function, fn: group.function}); } : undefined);
  const times = trace ? later('Opening the trace', traced(params)) : needsTrace('Where their time went is not known', 'That takes an execution trace.');
  return [...(findings ?? []).map(({summary, waits}) => waits && waitsCard(summary, waits)), snapshot, times];
}
