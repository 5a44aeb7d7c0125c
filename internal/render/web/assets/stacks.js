// Sums over a profile's stacks. They are done here so that filters answer at once, and work without a server.

/** @typedef {(name: string) => boolean} Matches */

/**
 * Keeps the stacks that have a function of each wanted kind, and none of an unwanted one.
 * @param {profileview.FlameFrame[]} frames @param {profileview.FlameStack[]} stacks
 * @param {(Matches | undefined)[]} wanted @param {(Matches | undefined)[]} unwanted
 */
export function filtered(frames, stacks, wanted, unwanted) {
  const [keep, drop] = [wanted, unwanted].map(tests => tests.flatMap(matches => matches ? [frames.map(frame => matches(frame.function))] : []));
  return stacks.filter(stack => keep.every(hits => stack.frames.some(i => hits[i])) && !drop.some(hits => stack.frames.some(i => hits[i])));
}

/** Each function's own and total cost. A recursive one counts once in a stack. @param {profileview.FlameFrame[]} frames @param {profileview.FlameStack[]} stacks @param {(stack: profileview.FlameStack) => number} of */
export function costs(frames, stacks, of) {
  const rows = frames.map((frame, index) => ({frame, index, flat: 0, cum: 0})), seenIn = new Int32Array(frames.length).fill(-1);
  stacks.forEach((stack, s) => {
    const value = of(stack), leaf = rows[stack.frames[stack.frames.length - 1]];
    if (leaf) leaf.flat += value;
    for (const i of stack.frames) {
      if (seenIn[i] !== s) rows[i].cum += value;
      seenIn[i] = s;
    }
  });
  return rows;
}

/** A stack's value, less its base. @param {profileview.FlameStack} stack */
export const net = stack => stack.value - (stack.base ?? 0);

/** The cost by way of each caller (a step of -1) or callee (1) of a function. @param {profileview.FlameStack[]} stacks @param {number} index @param {number} step */
export function neighbours(stacks, index, step) {
  /** @type {Map<number, number>} */
  const totals = new Map();
  for (const stack of stacks) {
    if (!stack.frames.includes(index)) continue;
    for (const other of new Set(stack.frames.filter((_, at) => stack.frames[at - step] === index))) totals.set(other, (totals.get(other) ?? 0) + net(stack));
  }
  return [...totals].map(([other, value]) => ({index: other, value}));
}

/** A Call is a node of the tree of stacks. Its children are made when first asked for, so a large profile costs only what is in sight. */
export class Call {
  depth = 0;
  value = 0;
  base = 0;
  /** A stack is as wide as the larger of its figures, so what has gone stays in sight. */
  size = 0;
  /** @type {profileview.FlameStack[]} */
  stacks = [];
  /** @type {Call[] | undefined} */
  #children;

  /** @param {number} frame -1 for the root @param {Call | undefined} parent @param {boolean} inverted */
  constructor(frame, parent, inverted) {
    this.frame = frame;
    this.parent = parent;
    this.inverted = inverted;
    if (parent) this.depth = parent.depth + 1;
  }

  /** @param {profileview.FlameStack} stack */
  add(stack) {
    this.stacks.push(stack);
    this.value += stack.value;
    this.base += stack.base ?? 0;
    this.size += Math.max(stack.value, stack.base ?? 0);
  }

  /** The widest first. @returns {Call[]} */
  get children() {
    if (this.#children) return this.#children;
    /** @type {Map<number, Call>} */
    const byFrame = new Map();
    for (const stack of this.stacks) {
      const frame = stack.frames.at(this.inverted ? -1 - this.depth : this.depth);
      if (frame === undefined) continue;
      const child = byFrame.get(frame) ?? new Call(frame, this, this.inverted);
      byFrame.set(frame, child);
      child.add(stack);
    }
    return this.#children = [...byFrame.values()].sort((a, b) => b.size - a.size);
  }

  /** The calls from the root to this one. @returns {Call[]} */
  get path() {
    return [...this.parent?.path ?? [], this];
  }
}
