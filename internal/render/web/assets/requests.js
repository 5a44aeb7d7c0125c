// Requests: each route's call tree, the heat map, where the selected ones' time went, and one of them as a waterfall.
import {ask, bundle} from './api.js';
import {callTreeCard} from './calltree.js';
import {card, empty, fill, h, legend, menu, meter, segments, swatch} from './dom.js';
import {duration, moment, most, percent, plural, short} from './format.js';
import {heatMap} from './heatmap.js';
import {chip, hues, needsTrace, stepName} from './parts.js';
import {holds} from './region.js';
import {go, numeric, remember} from './route.js';
import {figure, table} from './table.js';
import {waterfallCard} from './waterfall.js';

/** @param {web.Stories} stories @param {web.Selection | undefined} selection @param {(wait: web.WaitCost) => void} open */
function breakdownCard({causes}, selection, open) {
  if (!selection) return card('Where their time went', null, empty('A saved page does not hold this', 'It has the means of all, the typical and the slowest requests. For any others, open the evidence with lagwhy view.'));
  const {activities, waits, count, mean, at_least: atLeast} = selection;
  return card('Where their time went', `the mean of ${plural(count, 'request')}: ${atLeast ? 'at least ' : ''}${duration(mean)}`,
    h('div', 'tall', meter(activities.map(one => ({share: one.share, colour: hues[one.key], label: one.label})))),
    legend(activities.map(one => ({label: `${one.label} ${duration(one.time)}`, colour: hues[one.key]}))),
    table(waits, [
      {title: 'Step', kind: 'wide', cell: wait => stepName(wait, swatch(hues[causes[wait.cause].activity]))},
      figure('Mean', wait => wait.time, duration),
      figure('Share', wait => wait.share, percent),
    ], {sort: 'Mean', height: '168px', choose: open}));
}

/** @param {web.Summary} summary @param {Record<string, string | undefined>} params */
export async function requestsView(summary, params) {
  if (!summary.report.requests) {
    return needsTrace('No requests to show', summary.trace
      ? 'The trace holds no request and no trace task. Take one while the service is under load.'
      : 'Requests are read from an execution trace, with no change to the service.');
  }
  const stories = await ask('requests'), {routes} = stories, {ranks, fn} = params, route = routes.length > 1 ? params.route : undefined;
  const bounds = {from: numeric(params.from, 0), to: numeric(params.to, 0), low: numeric(params.low, 0), high: numeric(params.high, 0)};
  const region = params.to ? {...bounds, unfinished: Boolean(params.unfinished)} : undefined;
  const selection = await ask('selection', {route, ranks, fn, ...!bundle && region && {...bounds, unfinished: params.unfinished}});
  const requests = stories.requests.filter(r => route ? r.route === Number(route) : !r.job);
  // Without a server, a region's requests can be listed but not added up.
  const listedOnly = bundle && region;
  const ids = selection.requests.filter(id => !listedOnly || holds(listedOnly, stories.requests[id])), picked = ids.map(id => stories.requests[id]);

  const longest = most(picked, r => r.latency), story = h('div'), list = h('div');
  let opened = stories.requests[numeric(params.request, -1)] ? Number(params.request) : listedOnly ? ids.at(-1) : ids.length ? selection.example : undefined;
  const afresh = {from: '', to: '', low: '', high: '', unfinished: '', request: '', wait: ''};
  const map = heatMap(requests, stories.duration, {
    region, picked, opened: () => stories.requests[opened ?? -1], marks: selection.p50 ? [['p50', selection.p50], ['p99', selection.p99]] : [],
    select: r => go({...afresh, ranks: '', ...r && {from: Math.floor(r.from), to: Math.ceil(r.to), low: Math.floor(r.low), high: Math.ceil(r.high), unfinished: r.unfinished ? 1 : ''}}),
  });

  let turn = 0;
  /** @param {number} id @param {number} [wait] */
  async function open(id, wait) {
    const mine = ++turn;
    opened = id;
    remember({request: id, wait});
    map.draw();
    story.ariaBusy = 'true';
    const content = await waterfallCard(summary, stories, id, wait ?? -1);
    if (mine !== turn) return;
    fill(story, content);
    story.ariaBusy = null;
    if (story.getBoundingClientRect().top > innerHeight - 240) scrollBy({top: story.getBoundingClientRect().top - innerHeight + 360, behavior: 'smooth'});
  }
  function drawList() {
    const at = (/** @type {number} */ id) => stories.requests[id];
    fill(list, table(ids, [
      {...figure('Latency', id => at(id).latency, duration), cell: id => `${at(id).unfinished ? '≥ ' : ''}${duration(at(id).latency)}`},
      {title: 'Time', kind: 'wide', cell: id => meter(summary.activities.map((one, i) => ({share: at(id).time[i] / longest, colour: hues[one.Key], label: one.Label})))},
      ...routes.length > 1 && !route ? [{title: 'Route', kind: 'name', by: (/** @type {number} */ id) => routes[at(id).route].name, cell: (/** @type {number} */ id) => h('code', '', routes[at(id).route].name)}] : [],
      figure('Started', id => at(id).start, start => moment(start, 1e6)),
    ], {sort: 'Latency', height: '220px', choose: id => open(id), chosen: id => id === opened}));
  }
  drawList();
  fill(story, opened !== undefined && await waterfallCard(summary, stories, opened, numeric(params.wait, -1)));

  const tail = route || routes.length === 1 ? routes[numeric(route, 0)].tail : summary.tail_name;
  return [
    callTreeCard(routes, {open: numeric(route, 0), fn, choose: (index, name) => go({...afresh, route: routes.length > 1 ? index : '', fn: name})}),
    card('Latency over time', [
      h('span', 'hint', `Drag to select requests.${requests.some(r => r.weight > 1) ? ' Common latencies are sampled, and counts are scaled to match.' : ''}`),
      h('div', 'bar push',
        fn && chip(`involving ${short(fn)}`, () => go({fn: ''})),
        routes.length > 1 && menu('Route', [['', 'All routes'], ...routes.map((one, i) => [String(i), one.name])], route ?? '', index => go({...afresh, route: index})),
        segments('Requests', [['', 'All'], ['typical', 'Typical'], ['slowest', tail[0].toUpperCase() + tail.slice(1)], ...requests.some(r => r.unfinished) ? [['unfinished', 'Unfinished']] : []],
          region ? 'region' : ranks ?? '', name => go({...afresh, ranks: name}))),
    ], map.canvas),
    !ids.length ? h('div', 'card', h('p', 'centred faint padded', fn ? `None of these requests involves ${short(fn)}. Clear that filter, or choose others.`
      : 'No request is in this selection. Drag over coloured cells, or choose All.')) : h('div', 'halves',
      breakdownCard(stories, listedOnly ? undefined : selection, wait => {
        open(wait.worst, wait.id);
        drawList();
      }),
      card('Requests', 'choose one to open it', list)),
    story,
  ];
}
