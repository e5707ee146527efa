// The header: what was recorded, the options that shaped the page, warnings and totals.

function describeRuns(runs) {
  if (runs.length !== 1) return `the sum of ${runs.map((run) => run.input).join(", ")}`;
  const [run] = runs;
  return [
    run.input,
    run.format,
    run.pid && `process ${run.pid}`,
    run.started?.replace("T", " ").replace("Z", " UTC"),
    run.duration && formatDuration(run.duration),
  ].filter(Boolean).join(" · ");
}

function listOptions({ focus, ignore, wrappers, lines, by, from, to, peak }, kinds = []) {
  const kept = kinds.filter((kind) => kind.kept).map((kind) => kind.name);
  return [
    focus != null && `--focus ${focus}`,
    ignore != null && `--ignore ${ignore}`,
    ...wrappers.map((wrapper) => `--wrapper ${wrapper}`),
    lines && "--lines",
    by && `--by ${by}`,
    from && `--from ${from}s`,
    to && `--to ${to}s`,
    peak && "--peak",
    kept.length < kinds.length && `--leak-kinds ${kept.join(",") || "none"}`,
  ].filter(Boolean);
}

const isFiltered = (options) => options.focus != null || options.ignore != null;

function tile(heading, value, ...notes) {
  const lines = notes.filter(Boolean).map((note) => element("small", {}, note));
  return element("div", {}, element("dt", {}, heading), element("dd", {}, value, lines));
}

function weightTile(data, weight) {
  const totalOf = (steps) => sumOf(steps.map((step) => sumOf(step[weight])));
  const total = totalOf(data.input);
  const change = data.base && total - totalOf(data.base);
  const summary = (isFiltered(data.options) ? data.summary?.selected : data.summary) ?? {};
  const margin = { bytes: summary.allocated_margin, "live-bytes": summary.live_margin }[weight];
  const notes = [
    margin && `±${formatSize(margin)}`,
    data.base && `${plus(change)}${formatWeight(change, weight)} vs base`,
  ];
  let heading = weight === "bytes" ? "bytes allocated" : weightPhrase(weight);
  if (isLive(weight) && data.options.from) heading = `change in ${heading}`;
  const isEmpty = data.input.every((step) => data.weights.every((each) => !step[each].some(Boolean)));
  if (isEmpty && data.summary?.complete === false) return tile(capitalised(heading), "unknown");
  return tile(capitalised(heading), formatWeight(total, weight), ...notes);
}

function processTiles({ summary, options, time }) {
  if (!summary || !time) return [];
  const { peak_bytes: peak, peak_time: peakTime, resident_bytes: resident, resident_growth: growth } = summary;
  const scope = isFiltered(options) ? ", unfiltered" : "";
  const isSum = summary.runs.length > 1;
  return [
    peak != null &&
      tile((isSum ? "Sum of peaks" : "Peak") + scope, formatSize(peak),
        !isSum && peakTime != null && `at ${formatDuration(peakTime)}`),
    resident != null && tile("Resident", formatSize(resident), growth != null && `${plus(growth)}${formatSize(growth)} growth`),
    summary.hits != null && tile(`Hits${scope}`, formatAmount(summary.hits)),
  ];
}

function showHeader(data) {
  const runs = data.summary?.runs ?? [];
  const baseRuns = data.summary?.base?.runs;
  const target = [...new Set(runs.map((run) => run.command || run.input))].join(", ");
  document.title = `${target} · bpsample`;
  setChildren(byId("target"), target);
  setChildren(byId("origin"), describeRuns(runs),
    baseRuns && [element("br", {}), `compared with ${describeRuns(baseRuns)}`]);

  const options = listOptions(data.options, data.kinds);
  byId("options").hidden = !options.length;
  setChildren(byId("options"), options.map((option) => element("code", {}, option)));
  const notes = new Set([...runs, ...(baseRuns ?? [])].flatMap((run) => run.notes ?? []));
  const isNew = (note) => !data.warnings.some((warning) => warning.endsWith(note.replace(/^it /, "")));
  setChildren(byId("warnings"),
    data.warnings.map((text) => element("li", { class: "warning" }, capitalised(text))),
    [...notes].filter(isNew).map((note) => element("li", { class: "remark" }, `Note: ${note}`)));

  const order = ["live-bytes", "live-blocks", "bytes", "calls", "samples"];
  const weights = order.filter((weight) => data.weights.includes(weight));
  setChildren(byId("totals"), weights.map((weight) => weightTile(data, weight)), processTiles(data));

  setChildren(byId("summary"), data.summaryText?.join("\n"));
  setChildren(byId("footer"), `bpsample ${data.version}`);
}
