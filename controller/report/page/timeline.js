// Choosing a window on the time line, with a pointer or keys. A window is a range of steps.

const clamp = (number, least, most) => Math.min(Math.max(number, least), most);

class Timeline {
  constructor(data, onChange) {
    this.data = data;
    this.onChange = onChange;
    this.count = data.input.length;
    this.range = { from: 0, to: this.count };
    byId("time-section").hidden = !data.time;
    if (!data.time) return;
    const { start, end } = data.time;
    this.edges = [start, ...data.input.slice(1).map((_, i) => this.gridTime(i + 1)), end];
    this.listenToPointer();
    this.listenToKeys("from");
    this.listenToKeys("to");
    byId("whole-time").addEventListener("click", () => this.select(0, this.count));
    this.showRange();
  }

  get isWhole() {
    return this.range.to - this.range.from === this.count;
  }

  gridTime(edge) {
    return (this.data.time.first + edge) * this.data.time.step;
  }

  // From 0 to 1.
  place(edge) {
    return (this.edges[edge] - this.edges[0]) / (this.edges[this.count] - this.edges[0]) || 0;
  }

  draw(weight) {
    if (this.data.time) drawChart(this.data, weight, this.edges);
  }

  select(from, to) {
    if (from === this.range.from && to === this.range.to) return;
    this.range = { from, to };
    this.showRange();
    this.onChange();
  }

  moveEdge(name, edge) {
    const { from, to } = this.range;
    if (name === "from") this.select(clamp(edge, 0, to - 1), to);
    else this.select(from, clamp(edge, from + 1, this.count));
  }

  slide(steps) {
    const { from, to } = this.range;
    const by = clamp(steps, -from, this.count - to);
    this.select(from + by, to + by);
  }

  // What gives the other reports this window. With --peak each input has an end of its own.
  rangeOptions() {
    const { options } = this.data;
    if (this.isWhole || options.peak) return "";
    const from = this.range.from ? this.gridTime(this.range.from) / 1000 : options.from;
    const to = this.range.to < this.count ? this.gridTime(this.range.to) / 1000 : options.to;
    return [from && `--from ${from}s`, to && `--to ${to}s`].filter(Boolean).join(" ");
  }

  showRange() {
    const { from, to } = this.range;
    byId("shade-before").style.width = `${100 * this.place(from)}%`;
    byId("shade-after").style.width = `${100 - 100 * this.place(to)}%`;
    for (const [name, edge] of Object.entries(this.range)) {
      byId(name).style.left = `${100 * this.place(edge)}%`;
      fill(byId(name), {
        "aria-valuemin": 0,
        "aria-valuemax": this.count,
        "aria-valuenow": edge,
        "aria-valuetext": formatMoment(this.edges[edge]),
      }, []);
    }
    setChildren(byId("window"),
      this.isWhole ? "Drag to select a window" : `${formatMoment(this.edges[from])} to ${formatMoment(this.edges[to])}`);
    setChildren(byId("window-options"), this.rangeOptions());
    setUsable(byId("whole-time"), !this.isWhole);
  }

  nearestEdge(event) {
    const box = byId("track").getBoundingClientRect();
    const place = (event.clientX - box.left) / box.width;
    const distances = this.edges.map((_, edge) => Math.abs(this.place(edge) - place));
    return distances.indexOf(Math.min(...distances));
  }

  // A drag runs from an anchor: where it began, or the edge across from the handle that it took.
  listenToPointer() {
    const track = byId("track");
    let anchor = null;
    track.addEventListener("pointerdown", (event) => {
      if (event.button) return;
      const other = { from: "to", to: "from" }[event.target.id];
      anchor = other ? this.range[other] : this.nearestEdge(event);
      track.setPointerCapture(event.pointerId);
    });
    track.addEventListener("pointermove", (event) => {
      if (anchor === null) return;
      const edge = this.nearestEdge(event);
      if (edge !== anchor) this.select(Math.min(anchor, edge), Math.max(anchor, edge));
    });
    track.addEventListener("lostpointercapture", () => (anchor = null));
    track.addEventListener("dblclick", () => this.select(0, this.count));
  }

  listenToKeys(name) {
    const by = (steps) => (event) =>
      event.shiftKey ? this.slide(steps) : this.moveEdge(name, this.range[name] + steps);
    onKeys(byId(name), {
      ArrowLeft: by(-1),
      ArrowDown: by(-1),
      ArrowRight: by(1),
      ArrowUp: by(1),
      PageDown: by(-10),
      PageUp: by(10),
      Home: by(-this.count),
      End: by(this.count),
      Escape: () => this.select(0, this.count),
    });
  }
}
