// Draws the call graph that the server laid out.
import {Surface, blend, clamp, colour, pair} from './chart.js';
import {h} from './dom.js';
import {origins} from './flame.js';
import {inUnit, percent, sum} from './format.js';

/** @param {profileview.Graph} graph @param {(name: string) => void} choose */
export function callGraph(graph, choose) {
  const nodes = graph.nodes ?? [], format = inUnit(graph.unit), whole = Math.max(...nodes.map(node => Math.abs(node.cum)), 1);
  let scale = 1, shift = 0, selected = '';
  /** @type {import('./stacks.js').Matches} */
  let matches = () => true;
  const surface = new Surface('Call graph', 400, paint), frame = h('div', 'scroll graph', surface.canvas);

  /** @param {number} to */
  function resize(to) {
    scale = clamp(to, 0.2, Math.min(1.5, 8000 / graph.width));
    surface.canvas.style.minWidth = `${graph.width * scale}px`;
    surface.draw(graph.height * scale);
  }
  surface.resized = () => {
    surface.resized = () => {};
    resize(clamp(surface.width / graph.width, 0.75, 1));
    const heaviest = nodes.find(node => Math.abs(node.cum) === whole);
    if (heaviest) frame.scrollLeft = (heaviest.x + heaviest.width / 2) * scale - frame.clientWidth / 2;
  };

  /** @param {CanvasRenderingContext2D} pen @param {NonNullable<profileview.Graph['edges']>[number]} edge */
  function paintEdge(pen, edge) {
    const share = Math.abs(edge.value) / whole, touched = [edge.from, edge.to].some(i => nodes[i].function === selected);
    const [before, tip] = edge.points.slice(-2), head = 4 + 4 * share, down = Math.sign(tip.y - before.y) || 1;
    const points = [...edge.points.slice(0, -1), {x: tip.x, y: tip.y - down * head}];
    pen.fillStyle = pen.strokeStyle = touched ? colour('accent') : blend('grey', 'soft', Math.min(share, 1));
    pen.lineWidth = 1 + 4 * share;
    pen.setLineDash(edge.indirect ? [5, 4] : []);
    pen.beginPath();
    points.forEach(({x, y}, i) => {
      const last = points[i - 1];
      if (last) pen.bezierCurveTo(last.x, (last.y + y) / 2, x, (last.y + y) / 2, x, y);
      else pen.moveTo(x, y);
    });
    pen.stroke();
    pen.fill(new Path2D(`M${tip.x} ${tip.y}l${-head * 0.8} ${-down * head * 1.4}h${head * 1.6}z`));
  }

  /** @param {CanvasRenderingContext2D} pen */
  function paint(pen) {
    shift = Math.max(0, (surface.width - graph.width * scale) / 2);
    pen.translate(shift, 0);
    pen.scale(scale, scale);
    for (const edge of graph.edges ?? []) paintEdge(pen, edge);
    pen.setLineDash([]);
    pen.textAlign = 'center';
    for (const node of nodes) {
      const hue = origins[node.origin].colour, middle = node.x + node.width / 2;
      pen.globalAlpha = matches(node.function) ? 1 : 0.3;
      pen.fillStyle = blend('card', hue, 0.1 + 0.55 * Math.sqrt(Math.abs(node.flat) / whole));
      pen.strokeStyle = colour(node.function === selected ? 'ink' : hue);
      pen.lineWidth = node.function === selected ? 2 : 1;
      pen.beginPath();
      pen.roundRect(node.x, node.y, node.width, node.height, 6);
      pen.fill();
      pen.stroke();
      pen.fillStyle = colour('ink');
      pen.font = '500 13px Inter, system-ui, sans-serif';
      pen.fillText(node.label, middle, node.y + 13, node.width - 8);
      pen.fillStyle = colour(Math.abs(node.flat) > whole / 10 ? 'ink' : 'soft');
      pen.font = '12px Inter, system-ui, sans-serif';
      pen.fillText(`${format(node.cum)} · ${percent(node.cum / graph.total)}${node.flat ? ` · self ${percent(node.flat / graph.total)}` : ''}`, middle, node.y + 29);
    }
  }

  /** @param {number} px @param {number} py */
  function nodeAt(px, py) {
    const x = (px - shift) / scale, y = py / scale;
    return nodes.find(node => node.x <= x && x <= node.x + node.width && node.y <= y && y <= node.y + node.height);
  }
  surface.tip((x, y) => {
    const node = nodeAt(x, y);
    surface.canvas.style.cursor = node ? 'pointer' : 'grab';
    return node && [h('b', 'mono', node.function), pair('total', format(node.cum)), pair('self', format(node.flat))];
  });
  surface.drag({
    move: (from, to) => frame.scrollBy(from.x - to.x, from.y - to.y),
    click(at) {
      const node = nodeAt(at.x, at.y);
      if (node) choose(node.function);
    },
  });

  return {
    element: h('div', '', frame, h('div', 'bar key',
      h('span', 'hint', `${nodes.length} of ${nodes.length + graph.dropped} functions, with ${percent(sum(nodes, node => node.flat) / graph.total)} of the cost. A dashed call passes through others.`),
      h('button', {class: 'push', 'aria-label': 'Zoom out', onclick: () => resize(scale / 1.25)}, '−'),
      h('button', {'aria-label': 'Zoom in', onclick: () => resize(scale * 1.25)}, '+'))),
    /** @param {string} name */
    select(name) {
      selected = name;
      surface.draw();
    },
    /** @param {import('./stacks.js').Matches} [found] */
    search(found) {
      matches = found ?? (() => true);
      surface.draw();
    },
  };
}
