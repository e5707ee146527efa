// The top table: the sums of report/top.c, over the chosen window.

const TOP_ROWS = 30;
const MORE_ROWS = 200;

const blockWeight = (weight) => (isLive(weight) ? "live-blocks" : "calls");

// What each node is charged with: the weight, the blocks behind it, their sizes and kinds.
function chargeNodes(profile, sums) {
  const { charged, sizes, kinds, nodeCount } = profile;
  const [now, before, blocks, smallest, largest] = Array.from({ length: 5 }, () => new Float64Array(nodeCount));
  const kindBits = new Uint8Array(nodeCount);
  const counts = sizes && profile.sum(blockWeight(sums.weight), sums.range);
  smallest.fill(Infinity);
  charged.forEach((node, stack) => {
    now[node] += sums.now[stack];
    before[node] += sums.before[stack];
    if (!sizes) return;
    if (kinds) kindBits[node] |= 1 << kinds[stack];
    blocks[node] += counts.now[stack] - counts.before[stack];
    smallest[node] = Math.min(smallest[node], sizes[2 * stack] ?? Infinity);
    largest[node] = Math.max(largest[node], sizes[2 * stack + 1]);
  });
  return { now, before, blocks, smallest, largest, kindBits };
}

function topRows(profile, sums) {
  const { parents, labels } = profile;
  const rows = profile.names.map((name, label) =>
    ({
      name, label, flat: 0, cum: 0, blocks: 0, smallest: Infinity, largest: 0, kindBits: 0,
      countedIn: 0, isInInput: false, isInBase: false,
    }));
  const { now, before, blocks, smallest, largest, kindBits } = chargeNodes(profile, sums);
  for (let leaf = 1; leaf < profile.nodeCount; leaf++) {
    if (!now[leaf] && !before[leaf]) continue;
    const weight = now[leaf] - before[leaf];
    const own = rows[labels[leaf]];
    if (weight) {
      own.flat += weight;
      own.kindBits |= kindBits[leaf];
      own.blocks += blocks[leaf];
      own.smallest = Math.min(own.smallest, smallest[leaf]);
      own.largest = Math.max(own.largest, largest[leaf]);
    }
    for (let node = leaf; node; node = parents[node]) {
      const row = rows[labels[node]];
      if (row.countedIn === leaf) continue; // recursion counts once
      row.countedIn = leaf;
      row.cum += weight;
      row.isInInput ||= now[leaf] !== 0;
      row.isInBase ||= before[leaf] !== 0;
    }
  }
  return rows.filter((row) => row.flat || row.cum);
}

class TopTable {
  // FIND takes the labels to look for.
  constructor(profile, data, find) {
    this.profile = profile;
    this.kinds = data.kinds ?? [];
    this.find = find;
    this.order = { key: "flat", sign: 1 };
    this.limit = TOP_ROWS;
    const sorter = (key) => element("th", { scope: "col" }, linkButton(key, "", () => this.sortBy(key)));
    const heading = (text) => element("th", { scope: "col" }, text);
    this.sorters = { flat: sorter("flat"), cum: sorter("cum") };
    setChildren(byId("top").tHead,
      element("tr", {}, this.sorters.flat, heading("flat%"), this.sorters.cum, heading("cum%"), heading("function")));
    byId("more").addEventListener("click", () => {
      const next = this.limit;
      this.limit += MORE_ROWS;
      this.draw();
      byId("top").tBodies[0].rows[next].querySelector("button").focus();
    });
  }

  show(sums) {
    this.sums = sums;
    this.rows = topRows(this.profile, sums);
    const { weight, total, whole } = sums;
    const change = this.profile.base && ` (${this.amount(total - whole)} from ${formatAmount(whole)} in the base)`;
    setChildren(byId("top-total"), `total ${weight}: ${formatAmount(total)}`, change);
    this.sort();
  }

  sortBy(key) {
    this.order = { key, sign: key === this.order.key ? -this.order.sign : 1 };
    this.sort();
  }

  sort() {
    const { key, sign } = this.order;
    const other = key === "flat" ? "cum" : "flat";
    this.rows.sort((a, b) => sign * (b[key] - a[key] || b[other] - a[other]) || (a.name < b.name ? -1 : 1));
    this.sorters[key].setAttribute("aria-sort", sign > 0 ? "descending" : "ascending");
    this.sorters[other].removeAttribute("aria-sort");
    this.draw();
  }

  // Keep only the rows of MATCHES, unless it is null.
  search(matches) {
    this.matches = matches;
    this.draw();
  }

  amount(number) {
    return (this.profile.base ? plus(number) : "") + formatAmount(number);
  }

  // Valgrind may give indirectly lost bytes without their blocks.
  describeBlocks({ blocks, smallest, largest, kindBits }) {
    const kinds = this.kinds.filter((_, kind) => kindBits & (1 << kind)).map((kind) => kind.phrase);
    const sign = this.profile.base ? plus(blocks) : "";
    const count = sign + describeBlocks(blocks, smallest === Infinity ? null : smallest, largest);
    return (blocks || !kinds.length ? [count, ...kinds] : kinds).join(", ");
  }

  rowOf(row) {
    const { base } = this.profile;
    const isTagged = base && !this.sums.isChange; // what did not change may still be there
    const cells = (number) => {
      const tone = number < 0 ? "shrank" : base && number > 0 ? "grew" : "";
      return [
        element("td", { class: number ? tone : "quiet" }, this.amount(number)),
        element("td", { class: "quiet" }, formatPercent(number, this.sums.whole)),
      ];
    };
    return element("tr", {}, cells(row.flat), cells(row.cum), element("td", {},
      linkButton(row.name, "name", () => this.find([row.name])),
      isTagged && !row.isInInput && element("span", { class: "tag shrank" }, "gone"),
      isTagged && !row.isInBase && element("span", { class: "tag grew" }, "new"),
      this.profile.sizes && row.flat && element("span", { class: "blocks" }, this.describeBlocks(row))));
  }

  draw() {
    const rows = this.matches ? this.rows.filter((row) => this.matches[row.label]) : this.rows;
    setChildren(byId("top").tBodies[0], rows.slice(0, this.limit).map((row) => this.rowOf(row)));
    byId("top").hidden = !rows.length;
    byId("more").hidden = rows.length <= this.limit;
    setChildren(byId("more"), `Show more (${formatAmount(rows.length - this.limit)} left)`);
  }
}
