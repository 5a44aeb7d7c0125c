// The timeline of the whole trace. A move repaints what is at hand at once, and then asks for the detail.
import {ask, askOnce, bundle, counter, overview} from './api.js';
import {Surface, clamp, colour, intoSight, linear, pair, xAxis} from './chart.js';
import {fill, h, later, legend, menu} from './dom.js';
import {duration, moment, most, plural, short} from './format.js';
import {gutter, layOut, paintRows, spanAt, spanTitle} from './lanes.js';
import {activityNames, hues, needsTrace, stackList} from './parts.js';
import {current, go, link, numeric, remember, step, timelineLink} from './route.js';

const shortest = 200; // nanoseconds in the closest view

/** @param {web.Summary} summary @param {Record<string, string | undefined>} params */
export async function timelineView(summary, params) {
  if (!summary.trace) return needsTrace('No timeline to show', 'The timeline is drawn from an execution trace.');
  const slowest = params.around && summary.report.requests && (await ask('requests')).requests.findLast(r => !r.unfinished && !r.job);
  if (slowest) history.replaceState(null, '', timelineLink(slowest.start, slowest.start + slowest.latency, slowest.goroutine));
  return later('Opening the trace. The other views are ready meanwhile.',
    Promise.all([ask('trace'), overview()]).then(([trace, whole]) => timeline(trace, whole, slowest ? current().params : params)));
}

/** @param {web.TraceAnswer} trace @param {Zoom} whole @param {Record<string, string | undefined>} params */
function timeline(trace, whole, params) {
  let from = 0, to = trace.duration, zoom = whole, limit = 30, asking = false, stale = false, pointer = NaN;
  const state = {followed: numeric(params.goroutine, -1), arrows: params.arrows !== 'off', chosen: /** @type {timeline.Span | undefined} */ (undefined)};
  const mark = params.mark?.split('-').map(Number);
  /** @type {number[] | undefined} pixels being dragged over */
  let brush;
  let seeking = state.followed >= 0, restoring = params.span;
  let {rows, height} = layOut(zoom, state.followed);
  const status = h('span', 'hint'), footer = h('div', 'bar'), sheet = h('aside', {class: 'card sheet', hidden: true});

  const xScale = () => linear(from, to, gutter, lanes.width);
  const wholeScale = () => linear(0, trace.duration, gutter, ruler.width);
  const lanes = new Surface('Timeline', height, pen => {
    const x = xScale();
    xAxis(pen, x, () => '', 0, height, 0);
    paintRows(pen, zoom, rows, x, state);
    pen.fillStyle = colour('soft');
    for (const edge of mark ?? []) if (edge >= from) pen.fillRect(x.at(edge), 0, 1, height);
    pen.fillStyle = colour('accent');
    pen.globalAlpha = 0.18;
    if (brush) pen.fillRect(brush[0], 0, brush[1] - brush[0], height);
  });
  const ruler = new Surface('The whole trace, and the part in view', 54, pen => {
    const x = wholeScale(), busy = counter(whole, 'run-queue'), peak = most(busy, value => value) || 1, pitch = (x.to - gutter) / busy.length;
    pen.fillStyle = colour('soft');
    pen.fillText(`Whole trace, ${duration(trace.duration)}`, 0, 14);
    pen.fillStyle = colour('inset');
    pen.fillRect(gutter, 0, x.to - gutter, 28);
    pen.fillStyle = colour('grey');
    busy.forEach((value, i) => pen.fillRect(Math.floor(gutter + i * pitch), 28, Math.ceil(pitch), -26 * value / peak));
    pen.strokeStyle = pen.fillStyle = colour('accent');
    const window = new Path2D(`M${x.at(from)} .5H${Math.max(x.at(to) - 0.5, x.at(from) + 2)}V27.5H${x.at(from)}z`);
    pen.stroke(window);
    pen.globalAlpha = 0.12;
    pen.fill(window);
    pen.globalAlpha = 1;
    xAxis(pen, xScale(), moment, 50, 54, 42);
  });

  /** @returns {Promise<Zoom>} */
  async function fetchZoom() {
    if (bundle) {
      const holding = bundle.windows?.filter(one => one.from - 2 <= from && to <= one.to + 2) ?? [];
      const kept = holding.find(one => one.goroutine === state.followed) ?? holding[0];
      return kept ? ask('zoom', Object.fromEntries([...new URLSearchParams(kept.key)].slice(1))) : whole;
    }
    const asked = {from: Math.floor(from), to: Math.ceil(to), width: Math.max(Math.round(lanes.width - gutter), 100)};
    const [view, own] = await Promise.all([
      askOnce('zoom', {...asked, limit, ...params.group ? {group: params.group} : {all: 1}}),
      state.followed >= 0 ? askOnce('zoom', {...asked, goroutine: state.followed}) : undefined]);
    if (!own) return view;
    const others = view.lanes?.filter(lane => lane.kind === 'goroutine' && lane.id !== state.followed) ?? [];
    const arrows = view.arrows?.filter(arrow => arrow.from !== state.followed && arrow.to !== state.followed) ?? [];
    return {...view, lanes: [...own.lanes ?? [], ...others], arrows: [...arrows, ...own.arrows ?? []], texts: {...view.texts, ...own.texts}, groups: {...view.groups, ...own.groups}};
  }

  // One question is under way at a time, and the last move is always asked about.
  async function refresh() {
    stale = true;
    if (asking || !lanes.width) return;
    asking = true;
    lanes.canvas.ariaBusy = 'true';
    try {
      while (stale && lanes.canvas.isConnected) {
        stale = false;
        zoom = await fetchZoom();
        ({rows, height} = layOut(zoom, state.followed));
        lanes.draw(height);
        describe();
      }
      if (seeking) reveal(rows.find(row => row.lane?.kind === 'goroutine' && row.lane.id === state.followed));
      if (restoring) restore(restoring);
      [seeking, restoring] = [false, undefined];
    } catch (error) {
      status.textContent = /** @type {Error} */ (error).message;
    }
    asking = false;
    lanes.canvas.ariaBusy = null;
  }
  lanes.resized = refresh;

  function describe() {
    const shown = rows.filter(row => row.lane?.kind === 'goroutine').length;
    status.textContent = `${duration(to - from)} in view${bundle && zoom === whole ? '. This file has detail for the slowest requests only.' : zoom.coarse ? ', summarised: zoom in for every event' : ''}`;
    const more = () => {
      limit = Math.min(limit * 3, 500);
      refresh();
    };
    fill(footer, shown > 0 && h('span', 'hint', `The busiest ${shown} of ${plural(Math.max(zoom.goroutines, shown), 'goroutine')} in view.`),
      !bundle && shown < zoom.goroutines && limit < 500 && h('button', {onclick: more}, 'Show more'));
  }

  /** Scrolls a row out from under the ruler and the sheet. @param {import('./lanes.js').Row | undefined} row */
  function reveal(row) {
    if (!row) return;
    const top = lanes.canvas.getBoundingClientRect().top + row.y, floor = innerHeight - (sheet.hidden ? 0 : sheet.offsetHeight) - 32;
    scrollBy(0, intoSight(top, top + row.height, ruler.canvas.getBoundingClientRect().bottom + 4, floor));
  }

  /** @param {number} start @param {number} end */
  function move(start, end) {
    const length = Math.min(Math.max(end - start, shortest), trace.duration);
    from = clamp(start, 0, trace.duration - length);
    to = from + length;
    lanes.draw();
    ruler.draw();
    refresh();
  }
  const range = () => to - from < trace.duration ? {from: Math.floor(from), to: Math.ceil(to)} : {from: '', to: ''};

  let saving = 0, glidedAt = -Infinity;
  /** Moves, as a step that Back undoes. @param {number} start @param {number} end */
  function show(start, end) {
    move(start, end);
    clearTimeout(saving);
    step(range());
  }
  /** Moves as the wheel or a key does, many times a second. One run of these is one step. @param {number} start @param {number} end */
  function glide(start, end) {
    const begins = performance.now() - glidedAt > 600, left = location.hash;
    glidedAt = performance.now();
    if (begins) return show(start, end);
    move(start, end);
    // Browsers limit how often the URL may change.
    clearTimeout(saving);
    saving = setTimeout(() => location.hash === left && remember(range()), 150);
  }
  /** @param {number} factor @param {number} px the point that stays still */
  function scale(factor, px, how = glide) {
    const pivot = px >= gutter ? xScale().value(px) : (from + to) / 2;
    if (factor > 1 || to - from > shortest) how(pivot - (pivot - from) * factor, pivot + (to - pivot) * factor);
  }
  /** @param {number} share of the view */
  const pan = share => glide(from + share * (to - from), to + share * (to - from));

  /** @param {number} goroutine */
  function follow(goroutine) {
    remember({goroutine: (state.followed = goroutine) < 0 ? '' : goroutine});
    seeking = true;
    refresh();
  }

  /** @param {number} id */
  function followButton(id) {
    const absent = bundle && !zoom.lanes.some(lane => lane.kind === 'goroutine' && lane.id === id);
    return h('button', {onclick: () => follow(id), disabled: absent, title: absent && 'A saved page holds only the busiest goroutines, and those that its requests waited for'}, `Follow G${id}`);
  }

  /** Chooses the span that the URL names by its lane, its row and its middle. @param {string} name */
  function restore(name) {
    const [kind, id, level, middle] = name.split('_');
    const lane = zoom.lanes.find(one => one.kind === kind && one.id === Number(id));
    const span = lane?.spans.find(one => (one.row ?? 0) === Number(level) && one.start <= Number(middle) && Number(middle) <= one.end);
    if (span) choose(lane, span);
  }

  /** @param {Lane} lane @param {timeline.Span} span */
  function facts(lane, span) {
    const message = span.activity === 'log' && zoom.messages?.find(one => one.time >= span.start && one.time <= span.end);
    const name = activityNames[span.activity];
    return [span.longest > 0 && pair(name === spanTitle(zoom, lane, span) ? 'for' : name, `${span.cut ? '≥ ' : ''}${duration(span.longest)}`, hues[span.activity]),
      span.count > 1 ? pair('the longest of', plural(span.count, 'span')) : pair('at', moment(span.start, (to - from) / 1000)),
      span.goroutine && lane.kind !== 'proc' && pair('goroutine', String(span.goroutine)), message && pair('message', message.text)];
  }

  /** @param {Lane} [lane] @param {timeline.Span} [span] */
  function choose(lane, span) {
    state.chosen = span;
    sheet.hidden = !span;
    lanes.draw();
    remember({span: lane && span && [lane.kind, lane.id, span.row ?? 0, Math.round((Math.max(span.start, from) + Math.min(span.end, to)) / 2)].join('_')});
    if (!lane || !span) return;
    /** @param {string} title @param {number | undefined} id */
    const stack = (title, id) => id && h('div', 'side scroll', h('h3', '', title), later('', ask('stack', {id}).then(stackList)));
    const waker = !['task', 'region', 'log'].includes(span.activity) && span.other;
    fill(sheet, h('div', 'side', h('h2', '', spanTitle(zoom, lane, span)), facts(lane, span), h('div', 'bar',
      h('button', {onclick: () => show(span.start - (span.end - span.start) / 4, span.end + (span.end - span.start) / 4)}, 'Zoom to it'),
      [span.goroutine, waker].map(id => id && followButton(id)),
      h('button', {onclick: () => choose()}, 'Close'))),
    stack(span.activity === 'running' ? 'Stopped at' : 'At', span.stack), waker && stack(`Woken by goroutine ${waker}, at`, span.other_stack));
    reveal(rows.find(row => row.lane === lane));
  }

  /** @param {number} py */
  const rowAt = py => rows.find(row => row.y <= py && py < row.y + row.height + 2);
  lanes.tip((px, py) => {
    const row = rowAt(py), span = row && px >= gutter && spanAt(row, xScale(), px, py);
    pointer = px;
    if (px < gutter) return row?.lane?.kind === 'goroutine' && [h('b', 'mono', row.lane.name), h('div', 'hint', 'Click to follow its wake-ups')];
    if (row?.lane && span) return [h('b', '', spanTitle(zoom, row.lane, span)), facts(row.lane, span)];
    const plot = row?.plot, at = Math.floor((xScale().value(px) - zoom.from) / (zoom.to - zoom.from) * zoom.width);
    return plot?.names.map((name, i) => pair(name.replace('-', ' '), plot.format(counter(zoom, name)[at] ?? 0), plot.hues[i]));
  });
  lanes.drag({
    move(a, b) {
      brush = [a.x, b.x].map(px => clamp(px, gutter, lanes.width)).sort((p, q) => p - q);
      lanes.draw();
    },
    end() {
      const [start, end] = (brush ?? []).map(xScale().value);
      brush = undefined;
      if (end > start) show(start, end);
      else lanes.draw();
    },
    click({x, y}) {
      const row = rowAt(y);
      if (x >= gutter) choose(row?.lane, row && spanAt(row, xScale(), x, y));
      else if (row?.lane?.kind === 'goroutine') follow(row.lane.id === state.followed ? -1 : row.lane.id);
    },
  });
  lanes.canvas.addEventListener('wheel', event => {
    const sideways = event.shiftKey ? event.deltaX || event.deltaY : Math.abs(event.deltaX) > Math.abs(event.deltaY) ? event.deltaX : 0;
    if (event.ctrlKey || event.metaKey) scale(Math.exp(clamp(event.deltaY, -40, 40) / 100), event.offsetX);
    else if (sideways) pan(sideways / lanes.width);
    else return;
    event.preventDefault();
  }, {passive: false});
  const zoomIn = () => scale(0.5, pointer), zoomOut = () => scale(2, pointer), back = () => pan(-0.2), forward = () => pan(0.2);
  lanes.keys('timeline', {
    'w': zoomIn, '+': zoomIn, 's': zoomOut, '-': zoomOut, 'a': back, 'ArrowLeft': back, 'd': forward, 'ArrowRight': forward,
    'Escape': () => state.chosen ? choose() : show(0, trace.duration),
  }, true);
  ruler.drag({
    move: (a, b) => glide(wholeScale().value(Math.min(a.x, b.x)), wholeScale().value(Math.max(a.x, b.x))),
    click: at => pan((wholeScale().value(at.x) - (from + to) / 2) / (to - from)),
  });
  lanes.canvas.style.cursor = ruler.canvas.style.cursor = 'crosshair';
  move(numeric(params.from, 0), numeric(params.to, trace.duration));

  const windows = bundle?.windows?.map(one => [timelineLink(one.start, one.start + one.latency, one.goroutine), `Request of ${duration(one.latency)}, at ${moment(one.start, 1e6)}`]);
  const shownHues = ['running', 'runnable', 'sync', 'channel', 'network', 'sleep', 'syscall', 'gc', 'assist', 'sweep', 'pause'];
  return [h('section', 'card timeline',
    h('div', 'pinned',
      h('div', 'bar', h('h2', '', 'Timeline'), status, h('div', 'bar push',
        windows && menu('Request', [[link('timeline'), 'Choose a slow request'], ...windows], windows.find(([href]) => href === location.hash)?.[0] ?? link('timeline'), href => { location.hash = href; }),
        !bundle && menu('Goroutines', [['', 'All goroutines'], ...(trace.groups ?? []).map(group => [String(group.id), `${short(group.function) || '(unknown)'} (${group.count})`])], params.group ?? '', group => go({group})),
        h('button', {'id': 'arrows', 'aria-pressed': String(state.arrows), 'title': 'Arrows from a goroutine to the one that it woke', 'onclick': () => go({arrows: state.arrows ? 'off' : ''})}, 'Wake-ups'),
        h('button', {'aria-label': 'Zoom out', 'onclick': () => scale(2, NaN, show)}, '−'), h('button', {'aria-label': 'Zoom in', 'onclick': () => scale(0.5, NaN, show)}, '+'),
        h('button', {onclick: () => show(0, trace.duration)}, 'Whole trace'))),
      h('div', 'bar', legend(shownHues.map(name => ({label: activityNames[name], colour: hues[name]}))),
        h('span', 'hint push', 'Drag or Ctrl+scroll to zoom · ', h('kbd', '', 'w s a d'))),
      ruler.canvas),
    lanes.canvas, footer), sheet];
}
