// The time line's drawing: a lane for the weight, and one for the resident size.

const CHART = { left: 72, right: 8, caption: 22, weight: 66, resident: 34, axis: 20 }; // see #track

// A series is a list of unbroken runs of [ms, value].
function levelSeries(steps, weight, edges) {
  let level = 0;
  const recorded = steps.slice(0, steps.findLastIndex((step) => step.intervals) + 1);
  return [[[edges[0], 0], ...recorded.map((step, i) => [edges[i + 1], (level += sumOf(step[weight]))])]];
}

function flowSeries(steps, weight, edges) {
  const recorded = steps.slice(0, steps.findLastIndex((step) => step.intervals) + 1);
  return [recorded.flatMap((step, i) => [edges[i], edges[i + 1]].map((ms) => [ms, sumOf(step[weight])]))];
}

function residentSeries(steps, edges) {
  const runs = [[]];
  steps.forEach((step, i) => {
    if (step.resident != null) runs.at(-1).push([edges[i + 1], step.resident]);
    else if (step.intervals) runs.push([]);
  });
  return runs;
}

// Strokes up to the highest level of each step, where that is visibly above both of its ends.
function highSeries(steps, [levels], edges) {
  const visible = 0.06 * Math.max(...steps.map((step) => step.high));
  return steps.flatMap((step, i) => {
    const ends = [levels[i]?.[1], levels[i + 1]?.[1]];
    if (step.high == null || !(step.high > Math.max(...ends) + visible)) return [];
    const middle = (edges[i] + edges[i + 1]) / 2;
    return [[[middle, (ends[0] + ends[1]) / 2], [middle, step.high]]];
  });
}

function weightLane({ input, base, options, time, weights }, weight, edges) {
  const seriesOf = isLive(weight) ? levelSeries : flowSeries;
  const curve = seriesOf(input, weight, edges);
  const level = weights.includes("live-bytes") ? "live-bytes" : "live-blocks";
  const hasHighs = weight === level && !isFiltered(options) && !options.from;
  let caption = weightPhrase(weight);
  if (!isLive(weight)) caption += ` in each ${formatMoment(time.step)}`;
  else if (options.from) caption = `change in ${caption} since ${formatMoment(time.start)}`;
  return {
    kind: "weight",
    caption: capitalised(caption),
    format: (value) => formatWeight(value, weight),
    curve,
    base: base ? seriesOf(base, weight, edges) : [],
    high: hasHighs ? highSeries(input, curve, edges) : [],
  };
}

function residentLane({ input, base }, edges) {
  const lane = { kind: "resident", caption: "Resident bytes", format: formatSize, high: [] };
  return { ...lane, curve: residentSeries(input, edges), base: base ? residentSeries(base, edges) : [] };
}

function drawLane(lane, top, x, width) {
  const values = [lane.curve, lane.base, lane.high].flat(2).map(([, value]) => value);
  const least = Math.min(0, ...values);
  const most = Math.max(0, ...values);
  const y = (value) => top + CHART[lane.kind] * (most > least ? (most - value) / (most - least) : 1);
  const points = (run) => run.map(([ms, value]) => `${x(ms).toFixed(1)},${y(value).toFixed(1)}`).join("L");
  const path = (name, runs) =>
    shape("path", { class: name, d: runs.filter((run) => run.length).map((run) => `M${points(run)}h0`).join("") });
  const closed = (run) => (run.length ? [[run[0][0], 0], ...run, [run.at(-1)[0], 0]] : []);
  const rule = (value) => shape("line", { class: "rule", x1: CHART.left, x2: width - CHART.right, y1: y(value), y2: y(value) });
  const mark = (value) => shape("text", { x: CHART.left - 8, y: y(value) + 4, "text-anchor": "end" }, lane.format(value));
  const keys = [lane.base.flat().length && "dashed: the base", lane.high.length && "dotted: peaks within a step"];
  return shape("g", { class: lane.kind },
    [...new Set([least, 0, most])].map(rule),
    [...new Set([least, most])].map(mark),
    shape("text", { x: CHART.left + 8, y: top - 6 }, shape("tspan", { class: "caption" }, lane.caption),
      keys.filter(Boolean).map((key) => ` · ${key}`)),
    path("area", lane.curve.map(closed)), path("high", lane.high), path("base", lane.base), path("curve", lane.curve));
}

function drawAxis(time, y, x, width) {
  const least = ((time.end - time.start) * 80) / Math.max(width - CHART.left, 80);
  const seconds = [0.001, 0.01, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 14400, 43200];
  const gap = 1000 * (seconds.find((each) => each * 1000 >= least) ?? 86400 * Math.ceil(least / 86400000));
  const marks = [];
  for (let ms = Math.ceil(time.start / gap) * gap; ms <= time.end; ms += gap) {
    const anchor = x(ms) > width - 30 ? "end" : "middle";
    marks.push(shape("text", { x: x(ms), y, "text-anchor": anchor }, formatMoment(ms)));
  }
  return marks;
}

function drawChart(data, weight, edges) {
  const width = byId("timeline").clientWidth;
  const { start, end } = data.time;
  const x = (ms) => CHART.left + ((width - CHART.left - CHART.right) * (ms - start)) / (end - start || 1);
  const lanes = [weightLane(data, weight, edges)];
  const resident = residentLane(data, edges);
  if (resident.curve.flat().length) lanes.push(resident);
  let bottom = 0;
  const drawn = lanes.map((lane) => {
    const top = bottom + CHART.caption;
    bottom = top + CHART[lane.kind];
    return drawLane(lane, top, x, width);
  });
  byId("chart").setAttribute("height", bottom + CHART.axis);
  setChildren(byId("chart"), drawn, drawAxis(data.time, bottom + CHART.axis - 4, x, width));
}
