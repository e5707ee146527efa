// The flame graph's frames. A frame's children are made when they are first asked for, so the cost
// follows what is shown.
//
// A frame has its `label` (-1 at the root), `parent`, `depth`, its weight `now` and `before`, and
// its `width`. Widths sum the stacks' magnitudes, so a stack that shrank still takes room.

const WIDTHS = {
  larger: (now, before) => Math.max(Math.abs(now), Math.abs(before)),
  input: (now) => Math.abs(now),
  base: (now, before) => Math.abs(before),
  change: (now, before) => Math.abs(now - before),
};

class Tree {
  constructor(profile, sums, widthName) {
    this.profile = profile;
    this.sums = sums;
    this.widths = sums.now.map((now, stack) => WIDTHS[widthName](now, sums.before[stack]));
    const totals = { now: sums.total, before: sumOf(sums.before), width: sumOf(this.widths) };
    this.root = { label: -1, parent: null, depth: 0, ...totals };
  }

  // Widest first.
  children(frame) {
    const { names } = this.profile;
    frame.children ??= this.expand(frame)
      .sort((a, b) => b.width - a.width || (names[a.label] < names[b.label] ? -1 : 1));
    return frame.children;
  }

  static pathOf(frame) {
    const path = [];
    for (; frame.parent; frame = frame.parent) path.push(frame.label);
    return path.reverse();
  }

  // The frame at PATH, or the nearest to it.
  descend(path) {
    let frame = this.root;
    for (const label of path) {
      const child = this.children(frame).find((each) => each.label === label);
      if (!child) break;
      frame = child;
    }
    return frame;
  }

  // The sums of the stacks that hold a label of MATCHES, and the `path` to one in the widest.
  search(matches) {
    const { parents, labels, leaves, nodeCount } = this.profile;
    const holds = new Uint8Array(nodeCount);
    for (let node = 1; node < nodeCount; node++) holds[node] = holds[parents[node]] | matches[labels[node]];
    const found = { now: 0, before: 0, path: null };
    let widest = -1;
    leaves.forEach((leaf, stack) => {
      if (!holds[leaf]) return;
      found.now += this.sums.now[stack];
      found.before += this.sums.before[stack];
      if (this.widths[stack] > (this.widths[widest] ?? 0)) widest = stack;
    });
    if (widest < 0) return found;
    const upward = [];
    for (let node = leaves[widest]; node; node = parents[node]) upward.push(labels[node]);
    const path = this.orient(upward);
    return { ...found, path: path.slice(0, path.findIndex((label) => matches[label]) + 1) };
  }
}

// Callers above what they call. Each frame is a node of the profile.
class CallTree extends Tree {
  constructor(profile, sums, widthName) {
    super(profile, sums, widthName);
    const accumulate = (values) => {
      const totals = new Float64Array(profile.nodeCount);
      profile.leaves.forEach((leaf, stack) => (totals[leaf] += values[stack]));
      for (let node = profile.nodeCount - 1; node; node--) totals[profile.parents[node]] += totals[node];
      return totals;
    };
    this.totals = { now: accumulate(sums.now), before: accumulate(sums.before), width: accumulate(this.widths) };
    this.root.node = 0;
  }

  orient(upward) {
    return upward.reverse();
  }

  expand(parent) {
    const { firstChildren, siblings, labels } = this.profile;
    const { now, before, width } = this.totals;
    const depth = parent.depth + 1;
    const frames = [];
    for (let node = firstChildren[parent.node]; node; node = siblings[node]) {
      if (width[node] > 0)
        frames.push({ label: labels[node], parent, depth, now: now[node], before: before[node], width: width[node], node });
    }
    return frames;
  }
}

// Leaves above their callers. A frame has its `stacks`, and the node that comes `next` in each.
class InvertedTree extends Tree {
  constructor(profile, sums, widthName) {
    super(profile, sums, widthName);
    this.root.stacks = [...profile.leaves.keys()].filter((stack) => sums.now[stack] || sums.before[stack]);
    this.root.next = this.root.stacks.map((stack) => profile.leaves[stack]);
  }

  orient(upward) {
    return upward;
  }

  expand(parent) {
    const { parents, labels } = this.profile;
    const frames = new Map();
    parent.next.forEach((node, i) => {
      if (!node) return;
      const label = labels[node];
      const stack = parent.stacks[i];
      if (!frames.has(label))
        frames.set(label, { label, parent, depth: parent.depth + 1, now: 0, before: 0, width: 0, stacks: [], next: [] });
      const frame = frames.get(label);
      frame.now += this.sums.now[stack];
      frame.before += this.sums.before[stack];
      frame.width += this.widths[stack];
      frame.stacks.push(stack);
      frame.next.push(parents[node]);
    });
    parent.stacks = parent.next = null;
    return [...frames.values()].filter((frame) => frame.width > 0);
  }
}
