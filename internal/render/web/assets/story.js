// One request: its own timeline, the stack of each wait, and who ended it.
import {bundle} from './api.js';
import {Surface, colour, fitText, linear, pair, xAxis} from './chart.js';
import {card, fill, h, swatch} from './dom.js';
import {duration, moment, percent, short} from './format.js';
import {hues, place, sourceLine, stackList} from './parts.js';
import {timelineLink} from './route.js';
import {figure, table} from './table.js';

/** @param {web.Summary} summary @param {web.Stories} stories @param {web.Story} request */
export function storyCard({activities}, {causes, frames}, request) {
  const spans = (request.spans ?? []).map(([start, length, cause, count]) => ({start, length, count, cause: causes[cause]}));
  /** @param {web.Cause} cause */
  const label = cause => activities.find(one => one.Key === cause.activity)?.Label ?? cause.activity;
  /** @param {(typeof spans)[number]} span */
  const title = span => span.length ? label(span.cause) + (span.count > 1 ? `, ${span.count} times` : '') : 'CPU sample';
  /** @param {number | undefined} index */
  const frame = index => index === undefined ? undefined : frames[index];
  let chosen = spans.toSorted((a, b) => b.length - a.length).at(0);
  const details = h('div', 'rows'), list = h('div');

  const xScale = () => linear(0, request.latency, 0, surface.width - 4);
  const surface = new Surface('The request’s timeline', 62, pen => {
    const x = xScale();
    xAxis(pen, x, moment, 0, 42, 54);
    pen.fillStyle = colour('blue');
    pen.fillRect(0, 8, x.to, 26);
    for (const span of spans) {
      const from = x.at(span.start), width = Math.max(x.at(span.length), 1);
      pen.fillStyle = colour(span.length ? hues[span.cause.activity] : 'ink');
      pen.fillRect(from, span.length ? 8 : 2, width, span.length ? 26 : 6);
      pen.fillStyle = colour(span.cause.activity === 'stop_the_world' ? 'card' : 'on-hue');
      fitText(pen, `${title(span)} · ${duration(span.length)}`, from + 8, 21.5, width - 16);
      pen.fillStyle = colour('ink');
      if (span === chosen) pen.fillRect(from, 36, Math.max(width, 3), 2);
    }
  });
  /** @param {number} px */
  const spanAt = px => spans.findLast(span => xScale().at(span.start) - 1 <= px && px <= xScale().at(span.start + span.length) + 2);
  surface.tip(px => {
    const span = spanAt(px), at = frame(span?.cause.culprit);
    return span ? [pair(title(span), span.length ? duration(span.length) : '', hues[span.cause.activity]), at && place(at)] : pair('running', '', 'blue');
  });
  surface.drag({click: at => {
    choose(spanAt(at.x) ?? chosen);
    drawList();
  }});

  /** @param {string} heading @param {number[] | undefined} stack @param {Frame} [culprit] @param {boolean} [open] */
  function side(heading, stack, culprit, open) {
    return stack && h('div', 'side', h('h3', '', heading), culprit && [place(culprit), sourceLine(culprit)],
      h('details', {open}, h('summary', '', 'Stack'), stackList(stack.map(i => frames[i]))));
  }

  /** @param {typeof chosen} span */
  function choose(span) {
    chosen = span;
    surface.draw();
    if (!span) return fill(details);
    const {cause} = span, doing = cause.doing === undefined ? undefined : causes[cause.doing];
    fill(details,
      side(`${title(span)}${cause.reason ? ` (${cause.reason})` : ''}, at`, cause.at, frame(cause.culprit), !cause.by),
      side('on behalf of the request, which waited at', cause.via, undefined, true),
      cause.by ? side(`${cause.activity === 'processor' ? 'the processor was taken by' : 'ended by'} ${cause.blocker ?? 'another goroutine'}, at`, cause.by, frame(cause.ender))
        : cause.blocker && h('h3', '', `held up by ${cause.blocker}`),
      doing && side(`which meanwhile was mostly ${label(doing)}, at`, doing.at, frame(doing.culprit)),
      !cause.at && !cause.by && h('p', 'hint', 'The trace has no stack for this wait.'));
  }

  function drawList() {
    fill(list, table(spans, [
      {title: 'At', kind: 'number', cell: span => duration(span.start)},
      {title: 'Step', kind: 'wide', cell: span => [swatch(hues[span.cause.activity]), title(span), ' ', h('code', 'faint', short(frame(span.cause.culprit)?.function ?? ''))]},
      figure('Took', span => span.length, duration),
      figure('Share', span => span.length / request.latency, percent),
    ], {height: '340px', none: 'It ran from start to end, without a wait.', choose, chosen: span => span === chosen}));
  }
  choose(chosen);
  drawList();

  const kept = !bundle || bundle.windows?.some(one => one.start === request.start && one.goroutine === request.goroutine);
  const element = card(`One request: ${request.unfinished ? 'unfinished after ' : ''}${duration(request.latency)}`, [
    h('code', 'faint', short(request.handler)), h('span', 'hint', `goroutine ${request.goroutine}, at ${moment(request.start, 1e6)}`),
    kept && h('a', {class: 'button push', href: timelineLink(request.start, request.start + request.latency, request.goroutine)}, 'Show in the timeline →'),
  ], surface.canvas, h('div', 'halves', list, details));
  element.id = 'story';
  return element;
}
