// The profile, and its sums over a window. report/html*.c writes the data:
//
//   names          Every label.
//   nodes          For each node from 1: how far before it its parent is, and its name. 0 is the root.
//   stacks         `nodes`, as differences; `cuts`, the frames that --top leaves off each;
//                  for memory `sizes`, the smallest and the largest block of each; and for Valgrind
//                  `kinds`, the place of each in the list of `kinds`.
//   time           `step`, `start` and `end` in ms, and the number of the `first` step. Absent if
//                  there is no time line; then there is one step.
//   input, base    For each step: the `stacks` that changed, as differences, and an array of their
//                  changes for each weight; its `intervals`, `resident` size and `high`est level.
//   summary, leaks, cured    As --summary and --leaks print them with --json.

function runningSums(differences) {
  let sum = 0;
  return differences.map((difference) => (sum += difference));
}

const sumOf = (numbers) => numbers.reduce((sum, number) => sum + number, 0);

class Profile {
  constructor(data) {
    this.names = data.names;
    this.input = data.input;
    this.base = data.base;
    this.startsLate = data.options.from > 0;
    this.sizes = data.stacks.sizes;
    this.kinds = data.stacks.kinds;
    this.nodeCount = data.nodes.length / 2 + 1;
    this.parents = new Uint32Array(this.nodeCount);
    this.labels = new Uint32Array(this.nodeCount);
    this.firstChildren = new Uint32Array(this.nodeCount);
    this.siblings = new Uint32Array(this.nodeCount);
    for (let node = 1; node < this.nodeCount; node++) {
      const parent = node - data.nodes[2 * node - 2];
      this.parents[node] = parent;
      this.labels[node] = data.nodes[2 * node - 1];
      this.siblings[node] = this.firstChildren[parent];
      this.firstChildren[parent] = node;
    }
    this.leaves = runningSums(data.stacks.nodes);
    this.charged = this.leaves.map((node, stack) => {
      for (let cut = data.stacks.cuts[stack]; cut; cut--) node = this.parents[node];
      return node;
    });
  }

  // Each stack's WEIGHT in the steps of RANGE, which has `from` and, one past the last, `to`.
  sumSide(steps, weight, range) {
    const sums = new Float64Array(this.leaves.length);
    for (const step of steps?.slice(range.from, range.to) ?? []) {
      const changes = step[weight] ?? [];
      for (let i = 0, stack = 0; i < changes.length; i++) sums[(stack += step.stacks[i])] += changes[i];
    }
    return sums;
  }

  // `whole` is what percentages are of: the total, or the base's if there is one. A live weight
  // `isChange` unless the window starts with the recording.
  sum(weight, range) {
    const now = this.sumSide(this.input, weight, range);
    const before = this.sumSide(this.base, weight, range);
    const total = sumOf(now);
    const isChange = isLive(weight) && (range.from > 0 || this.startsLate);
    return { weight, range, isChange, now, before, total, whole: this.base ? sumOf(before) : total };
  }
}

// Which labels hold QUERY as text, or match it as a pattern. Case counts if it has a capital.
function matchLabels(names, query) {
  const folds = query === query.toLowerCase();
  let pattern = null;
  try {
    pattern = new RegExp(query, folds ? "i" : "");
  } catch {
    // Such as "operator new[": it is still good as text.
  }
  return Uint8Array.from(names, (name) => (folds ? name.toLowerCase() : name).includes(query) || pattern?.test(name));
}
