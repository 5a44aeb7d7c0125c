// Requests: the heat map, where the selected ones' time went, and one of them in full.
import {ask} from './api.js';
import {card, fill, h, legend, menu, meter, segments, swatch} from './dom.js';
import {duration, moment, most, number, percent, plural, short, sum} from './format.js';
import {heatMap} from './heatmap.js';
import {hues, needsTrace, place} from './parts.js';
import {holds} from './region.js';
import {go, numeric, remember} from './route.js';
import {storyCard} from './story.js';
import {figure, table} from './table.js';

/**
 * The latency of the first finished request that reaches a rank, from 0 to 1.
 * @param {web.Story[]} requests fastest first @param {number} rank
 * @param {number} [part] how much of a story must be past the rank: half, for the report's tail
 */
function percentile(requests, rank, part = 0) {
  const finished = requests.filter(r => !r.unfinished);
  let below = rank * sum(finished, r => r.weight);
  return (finished.find(r => (below -= r.weight) + part * r.weight <= 0) ?? finished.at(-1))?.latency ?? 0;
}

/** Says which causes a function has a part in. @param {web.Stories} stories @param {string} fn */
function involving({causes, frames}, fn) {
  /** @param {web.Cause} cause */
  const names = cause => [cause.at, cause.via, cause.by].some(stack => stack?.some(i => frames[i].function === fn));
  return causes.map(cause => names(cause) || (cause.doing !== undefined && names(causes[cause.doing])));
}

/** The mean wait of a request for each activity, place and blocker. @param {web.Stories} stories @param {web.Story[]} requests */
function waitsOf({causes}, requests) {
  /** @type {Map<string, {cause: web.Cause, time: number, worst: web.Story, longest: number}>} */
  const waits = new Map(), count = sum(requests, r => r.weight);
  for (const request of requests) {
    for (const [, length, index] of request.spans ?? []) {
      if (!length) continue;
      const cause = causes[index], key = [cause.activity, cause.culprit, cause.blocker, cause.ender].join();
      const wait = waits.get(key) ?? {cause, time: 0, worst: request, longest: 0};
      wait.time += length * request.weight / count;
      if (length > wait.longest) [wait.worst, wait.longest] = [request, length];
      waits.set(key, wait);
    }
  }
  return [...waits.values()];
}

/** @param {web.Summary} summary @param {web.Stories} stories @param {web.Story[]} picked @param {(request: web.Story) => void} open */
function breakdownCard({activities}, stories, picked, open) {
  const count = sum(picked, r => r.weight);
  const means = activities.map((activity, i) => ({...activity, time: sum(picked, r => r.time[i] * r.weight) / count}));
  const total = sum(means, mean => mean.time), shown = means.filter(mean => mean.time > total / 200).sort((a, b) => b.time - a.time);
  /** @param {number | undefined} index */
  const frame = index => index === undefined ? null : place(stories.frames[index]);
  return card('Where their time went', `the mean of ${plural(count, 'request')}: ${picked.some(r => r.unfinished) ? 'at least ' : ''}${duration(total)}`,
    h('div', 'tall', meter(shown.map(mean => ({share: mean.time / total, colour: hues[mean.Key], label: mean.Label})))),
    legend(shown.map(mean => ({label: `${mean.Label} ${duration(mean.time)}`, colour: hues[mean.Key]}))),
    table(waitsOf(stories, picked).filter(wait => wait.time > total / 1000), [
      {title: 'Wait', kind: 'wide', cell: ({cause}) => [
        h('div', 'clip', swatch(hues[cause.activity]), activities.find(one => one.Key === cause.activity)?.Label, ' ', frame(cause.culprit)),
        cause.blocker && h('div', 'clip under hint', `behind ${cause.blocker} `, frame(cause.ender))]},
      figure('Mean', wait => wait.time, duration),
      figure('Share', wait => wait.time / total, percent),
    ], {sort: 'Mean', height: '232px', none: 'These requests hardly waited: the CPU profile shows what they ran.', choose: wait => open(wait.worst)}));
}

/** @param {web.Summary} summary @param {Record<string, string | undefined>} params */
export async function requestsView(summary, params) {
  if (!summary.report.requests) {
    return needsTrace('No requests to show', summary.trace
      ? 'The trace holds no HTTP, gRPC or DNS request and no trace task. Take one while the service is under load.'
      : 'Requests are read from an execution trace, with no change to the service.');
  }
  const stories = await ask('requests'), handlers = [...new Set(stories.requests.map(r => r.handler || '(unnamed)'))].sort();
  const requests = stories.requests.filter(r => !handlers.includes(params.handler ?? '') || (r.handler || '(unnamed)') === params.handler);
  const region = params.to ? {
    from: numeric(params.from, 0), to: numeric(params.to, 0), low: numeric(params.low, 0), high: numeric(params.high, 0), unfinished: Boolean(params.unfinished),
  } : undefined;
  const {tail_share: tail} = summary.report.requests, unfinished = requests.some(r => r.unfinished), always = {from: 0, to: Infinity};
  const within = params.ranks === 'slowest' ? {...always, low: percentile(requests, 1 - tail, 0.5), high: Infinity}
    : params.ranks === 'typical' ? {...always, low: percentile(requests, 0.4), high: percentile(requests, 0.6)}
      : params.ranks === 'unfinished' ? {...always, low: 0, high: 0, unfinished} : region;
  let picked = within ? requests.filter(r => holds(within, r)) : requests;
  const involved = params.fn ? involving(stories, params.fn) : [], through = picked.filter(r => r.spans?.some(span => involved[span[2]]));
  if (through.length) picked = through;

  /** @param {web.Story} request */
  const idOf = request => `${request.goroutine}-${request.start}`;
  const longest = most(picked, r => r.latency), story = h('div');
  let opened = requests.find(r => idOf(r) === params.request) ?? picked.findLast(r => !r.unfinished) ?? picked.at(-1);
  const noRegion = {from: '', to: '', low: '', high: '', unfinished: '', request: '', ranks: ''};
  const map = heatMap(requests, stories.duration, {
    region, picked, opened: () => opened, marks: requests[0].unfinished ? [] : [['p50', percentile(requests, 0.5)], ['p99', percentile(requests, 0.99)]],
    select: r => go({...noRegion, ...r && {from: Math.floor(r.from), to: Math.ceil(r.to), low: Math.floor(r.low), high: Math.ceil(r.high), unfinished: r.unfinished ? 1 : ''}}),
  });
  /** @param {web.Story} request */
  function open(request) {
    opened = request;
    remember({request: idOf(request)});
    fill(story, storyCard(summary, stories, request));
    map.draw();
    if (story.getBoundingClientRect().top > innerHeight - 240) scrollBy({top: story.getBoundingClientRect().top - innerHeight + 360, behavior: 'smooth'});
  }
  fill(story, opened && storyCard(summary, stories, opened));

  return [
    card('Latency over time', [
      h('span', 'hint', `Drag to select requests.${requests.some(r => r.weight > 1) ? ' Common latencies are sampled, and counts are scaled to match.' : ''}`),
      h('div', 'bar push',
        through.length > 0 && h('button', {'aria-pressed': 'true', title: 'Clear this filter', onclick: () => go({fn: ''})}, `involving ${short(params.fn ?? '')} ✕`),
        handlers.length > 1 && menu('Handler', [['', 'All handlers'], ...handlers.map(name => [name, short(name)])], params.handler ?? '', handler => go({...noRegion, handler})),
        segments('Requests', [['', 'All'], ['typical', 'Typical'], ['slowest', `Slowest ${number(100 * tail)}%`], ...unfinished ? [['unfinished', 'Unfinished']] : []],
          region ? 'region' : params.ranks ?? '', ranks => go({...noRegion, ranks}))),
    ], map.canvas),
    !picked.length ? h('div', 'card', h('p', 'centred faint padded', 'No request is in this region. Drag over coloured cells, or choose All.')) : h('div', 'halves',
      breakdownCard(summary, stories, picked, open),
      card('Requests', 'choose one to open it', table(picked, [
        {...figure('Latency', r => r.latency, duration), cell: r => `${r.unfinished ? '≥ ' : ''}${duration(r.latency)}`},
        {title: 'Time', kind: 'wide', cell: r => meter(summary.activities.map((one, i) => ({share: r.time[i] / longest, colour: hues[one.Key], label: one.Label})))},
        {title: 'Handler', by: r => r.handler, cell: r => h('code', 'clip narrow', short(r.handler) || '–')},
        figure('Started', r => r.start, start => moment(start, 1e6)),
      ], {sort: 'Latency', height: '284px', choose: open, chosen: r => r === opened}))),
    story,
  ];
}
