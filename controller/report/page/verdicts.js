// The leak verdicts. Each is a row of --leaks --json, so a key that is added there arrives here.
// A recording's verdict has a rate. Valgrind's has a `kind`, and with a base its amounts are changes.

const rateOf = (leak) => leak.bytes_per_second ?? leak.blocks_per_second;

function formatRate(leak, rate) {
  const hasSizes = leak.bytes_per_second != null;
  if (rate < 10) return `${rate < 0.1 ? Number(rate.toPrecision(2)) : fixed(rate, 2)} ${hasSizes ? "B" : "blocks"}/s`;
  return hasSizes ? `${formatSize(rate)}/s` : `${fixed(rate, 0)} blocks/s`;
}

function headline(leak) {
  if (leak.kind) return (leak.before === undefined ? "" : plus(leak.live_bytes)) + formatSize(leak.live_bytes);
  const margin = leak.margin > 0 ? ` ±${Math.ceil((100 * leak.margin) / rateOf(leak))}%` : "";
  return formatRate(leak, rateOf(leak)) + margin;
}

// The lines under a verdict's heading. Each gives text or a node, or nothing if it does not apply.
const VERDICT_LINES = [
  (leak) => leak.held_by && `Held by ${leak.held_by}${leak.holder_percent < 100 ? ` (${leak.holder_percent}% of it)` : ""}`,
  (leak) =>
    !leak.kind &&
    `Kept ${leak.live_bytes == null ? "" : `${formatSize(leak.live_bytes)} in `}` +
      describeBlocks(leak.live_blocks, leak.smallest, leak.largest) +
      (leak.mean_age == null ? "" : `, mean age ${formatDuration(leak.mean_age)}`),
  (leak) => leak.kind && counted(leak.live_bytes, "byte") + (leak.live_blocks ? ` in ${counted(leak.live_blocks, "block")}` : ""),
  (leak) => leak.after === 0 && "Only in the base",
  (leak) => {
    const before = leak[leak.bytes_per_second == null ? "base_blocks_per_second" : "base_bytes_per_second"];
    if (before === undefined) return null;
    return before === null ? "Not named in the base" : `In the base: ${formatRate(leak, before)}`;
  },
  (leak) => leak.stacks > 1 && `The heaviest of ${leak.stacks} like stacks:`,
];

function frameLabel({ name, file, line }) {
  return file ? `${name} (${file.split("/").pop()}${line ? `:${line}` : ""})` : name;
}

function verdictOf(leak, isCured, kinds, find) {
  const frames = [...leak.frames].reverse();
  const charged = frames.find((frame) => frame.name === leak.function) ?? { name: leak.function };
  const kind = kinds?.find(({ name }) => name === leak.kind);
  const lines = VERDICT_LINES.map((line) => line(leak)).filter(Boolean);
  const items = frames.map((frame) =>
    element("li", { class: frame === charged ? "name charged" : "name" }, frameLabel(frame), frame.inlined && " [inlined]"));
  return element("details", { class: "verdict" },
    element("summary", {},
      element("span", { class: isCured || leak.weight < 0 ? "rate shrank" : "rate grew" }, headline(leak)),
      element("span", { class: "name" }, frameLabel(charged)),
      kind && element("span", { class: "tag quiet" }, kind.phrase)),
    lines.map((line) => element("p", { class: "quiet" }, line)),
    element("ol", {}, items),
    linkButton("Find in the flame graph", "find", () => find([leak.function, frameLabel(charged)])));
}

// FIND takes the labels to look for.
function showVerdicts({ leaks = [], cured = [], kinds, leakRemarks, mostLeaks }, find) {
  byId("verdict-section").hidden = !leakRemarks;
  if (!leakRemarks) return;
  const remarks = leaks.length === mostLeaks ? [...leakRemarks, "--leaks=N lists any further ones"] : leakRemarks;
  const verdicts = leaks.map((leak) => verdictOf(leak, false, kinds, find));
  if (verdicts.length) verdicts[0].open = true;
  setChildren(byId("verdicts"),
    verdicts,
    remarks.map((remark) => element("p", { class: "remark" }, capitalised(remark))),
    cured.length > 0 && element("h3", {}, "Named only in the base"),
    cured.map((leak) => verdictOf(leak, true, kinds, find)));
}
