// The flame graph: zoom, the keyboard's cursor, search, and the line that describes a frame.

class Flame {
  constructor(profile) {
    this.profile = profile;
    this.view = byId("flame");
    this.rows = [];
    this.paths = { zoom: [], cursor: [] }; // outlive the tree, so a new window keeps the place
    this.listenToPointer();
    this.listenToKeys();
    this.view.addEventListener("scroll", () => this.paint());
    this.view.addEventListener("focus", () => this.refresh());
    this.view.addEventListener("blur", () => this.refresh());
    byId("unzoom").addEventListener("click", () => this.zoomTo(this.tree.root));
  }

  show(sums, isInverted, widthName) {
    if (isInverted !== this.isInverted) this.paths = { zoom: [], cursor: [] };
    this.isInverted = isInverted;
    this.sums = sums;
    this.tree = new (isInverted ? InvertedTree : CallTree)(this.profile, sums, widthName);
    this.zoom = this.tree.descend(this.paths.zoom);
    this.cursor = this.tree.descend(this.paths.cursor);
    this.showsChange = Boolean(this.profile.base) || sums.now.some((now) => now < 0);
    const isEmpty = !(this.tree.root.width > 0);
    this.view.hidden = byId("frame").hidden = isEmpty;
    byId("empty").hidden = !isEmpty;
    setChildren(byId("empty"), `No stack has ${widthName === "change" ? "a change in" : "any"} ${weightPhrase(sums.weight)} here.`);
    setChildren(byId("flame-scope"), sums.isChange && `the change in ${weightPhrase(sums.weight)} over the window`);
    this.search(this.matches);
    this.draw();
  }

  // MATCHES has a flag for each label, or is null.
  search(matches) {
    this.matches = matches;
    this.found = matches && this.tree.search(matches);
    byId("matched").hidden = !matches;
    if (matches) setChildren(byId("matched"), this.found.path ? `Matched: ${this.describe(this.found)}` : "No match");
  }

  goToMatch() {
    if (!this.found?.path) return;
    this.view.focus();
    this.moveTo(this.tree.descend(this.found.path));
  }

  draw() {
    // A scroll bar that comes or goes with the height changes the width.
    for (let width = -1, tries = 0; width !== this.view.clientWidth && tries < 2; tries++) {
      width = this.view.clientWidth;
      this.rows = this.view.hidden ? [] : layOut(this.tree, this.zoom, width);
      byId("canvas").style.height = "0";
      byId("flame-rows").style.height = `${this.rows.length * ROW}px`;
    }
    setUsable(byId("unzoom"), this.zoom !== this.tree.root);
    this.showLegend();
    this.refresh();
  }

  refresh() {
    this.paint();
    this.showFrame(this.cursor);
  }

  paint() {
    const size = { width: this.view.clientWidth, height: this.view.clientHeight };
    paintRows(byId("canvas"), this.rows, this.view.scrollTop, size, {
      colour: (frame) => this.colour(frame),
      isFaint: (frame) => frame.depth < this.zoom.depth,
      name: (frame) => this.name(frame),
      note: ({ now, before }) => (this.showsChange ? plus(now - before) : "") + formatWeight(now - before, this.sums.weight),
      cursor: document.activeElement === this.view ? this.cursor : null,
    });
  }

  name(frame) {
    return frame.parent ? this.profile.names[frame.label] : "all";
  }

  colour(frame) {
    const { now, before } = frame;
    if (this.matches?.[frame.label]) return palette().match;
    if (this.profile.base) return changeColour((now - before) / (WIDTHS.larger(now, before) || 1));
    if (this.showsChange) return changeColour(now / frame.width);
    return frame.parent ? nameColour(this.name(frame)) : changeColour(0);
  }

  showLegend() {
    const key = (change, text) => {
      const swatch = element("span", { class: "swatch" });
      swatch.style.background = changeColour(change);
      return element("span", {}, swatch, text);
    };
    let keys = [key(-1, "released"), key(0, "even"), key(1, "gained"), element("span", {}, "Widths add gains and losses; numbers are net.")];
    if (this.profile.base && this.sums.isChange)
      keys = [key(-1, "gained less than the base"), key(0, "same"), key(1, "gained more")];
    else if (this.profile.base)
      keys = [key(-1, "gone"), key(-0.25, "shrank"), key(0, "same"), key(0.25, "grew"), key(1, "new")];
    byId("legend").hidden = !this.showsChange;
    setChildren(byId("legend"), keys.flatMap((each) => [each, " "]));
  }

  // A share of a net total that has losses in it would mislead, so there is none.
  describe({ now, before }) {
    const { weight, whole } = this.sums;
    const change = now - before;
    const amount = (this.showsChange ? plus(change) : "") + counted(change, weightPhrase(weight).slice(0, -1));
    if (this.profile.base) return `${amount}, from ${formatAmount(before)} to ${formatAmount(now)}`;
    return this.showsChange ? amount : `${amount}, ${formatPercent(now, whole)}`;
  }

  showFrame(frame) {
    setChildren(byId("frame"), element("span", { class: "name" }, this.name(frame)), " ", this.describe(frame));
  }

  zoomTo(frame) {
    this.zoom = frame;
    this.paths.zoom = Tree.pathOf(frame);
    this.draw();
    this.moveTo(frame);
  }

  // A frame that is too narrow to see, or outside the zoom, is zoomed to.
  moveTo(frame) {
    if (!frame || this.view.hidden) return;
    if (frame !== this.zoom && !this.rows[frame.depth]?.some((box) => box.frame === frame)) {
      this.zoomTo(frame);
      return;
    }
    this.cursor = frame;
    this.paths.cursor = Tree.pathOf(frame);
    const top = frame.depth * ROW;
    this.view.scrollTop = clamp(this.view.scrollTop, top + ROW - this.view.clientHeight, top);
    this.refresh();
  }

  // The next sibling, seen or not, or else the next frame in the row.
  beside(by) {
    const { cursor } = this;
    const row = (this.rows[cursor.depth] ?? []).map((box) => box.frame).filter(Boolean);
    const siblings = cursor.parent ? this.tree.children(cursor.parent) : [];
    return siblings[siblings.indexOf(cursor) + by] ?? row[row.indexOf(cursor) + by];
  }

  below() {
    const { cursor } = this;
    return cursor.depth < this.zoom.depth ? this.rows[cursor.depth + 1][0].frame : this.tree.children(cursor)[0];
  }

  listenToKeys() {
    onKeys(this.view, {
      ArrowUp: () => this.moveTo(this.cursor.parent),
      ArrowDown: () => this.moveTo(this.below()),
      ArrowLeft: () => this.moveTo(this.beside(-1)),
      ArrowRight: () => this.moveTo(this.beside(1)),
      Enter: () => this.zoomTo(this.cursor),
      " ": () => this.zoomTo(this.cursor),
      Backspace: () => this.zoomTo(this.zoom.parent ?? this.zoom),
      Escape: () => this.zoomTo(this.tree.root),
    });
  }

  listenToPointer() {
    const canvas = byId("canvas");
    const frameAt = ({ offsetX, offsetY }) =>
      this.rows[Math.floor((offsetY + this.view.scrollTop) / ROW)]
        ?.find((box) => box.x <= offsetX && offsetX < box.x + box.width)?.frame;
    canvas.addEventListener("mousemove", (event) => {
      const frame = frameAt(event);
      canvas.style.cursor = frame ? "" : "default";
      canvas.title = frame ? `${this.name(frame)}\n${this.describe(frame)}` : "";
      this.showFrame(frame ?? this.cursor);
    });
    canvas.addEventListener("mouseleave", () => this.showFrame(this.cursor));
    canvas.addEventListener("click", (event) => {
      const frame = frameAt(event);
      if (frame) this.zoomTo(frame);
    });
  }
}
