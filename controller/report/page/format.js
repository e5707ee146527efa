// Numbers as text, written and rounded as the other reports do.
"use strict";

const grouped = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

// Halves go away from zero, as in C.
const rounded = (number) => Math.sign(number) * Math.round(Math.abs(number)) || 0;

// As printf: toFixed() would take an exact half up, and not to the even digit.
function fixed(number, decimals) {
  const halves = Math.abs(number) * 2 ** (decimals + 1);
  const isTieAboveEven = halves % 2 === 1 && Math.floor(Math.abs(number) * 10 ** decimals) % 2 === 0;
  return isTieAboveEven ? number.toFixed(decimals + 1).replace(/\.?5$/, "") : number.toFixed(decimals);
}

const formatAmount = (number) => grouped.format(rounded(number));

function formatSize(bytes) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
  let unit = 0;
  for (; Math.abs(bytes) >= 1023.5 && unit + 1 < units.length; unit++) bytes /= 1024;
  return `${fixed(bytes, unit ? 1 : 0)} ${units[unit]}`;
}

const isBytes = (weight) => weight.endsWith("bytes");
const isLive = (weight) => weight.startsWith("live-");
const weightPhrase = (weight) => weight.replace("-", " ");
const formatWeight = (number, weight) => (isBytes(weight) ? formatSize : formatAmount)(number);
const plus = (number) => (number >= 0.5 ? "+" : "");
const counted = (number, noun) =>
  `${formatAmount(number)} ${noun}${Math.abs(rounded(number)) === 1 ? "" : "s"}`;
const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

function formatPercent(part, whole) {
  return `${fixed(Math.abs(whole) > 1e-9 && part ? (100 * part) / Math.abs(whole) : 0, 1)}%`;
}

function formatDuration(seconds) {
  if (seconds < 0.9995) return `${fixed(seconds * 1000, 0)} ms`;
  if (seconds < 59.95) return `${fixed(seconds, 1)} s`;
  const whole = Math.round(seconds);
  const two = (number) => String(Math.floor(number) % 60).padStart(2, "0");
  if (whole < 3600) return `${Math.floor(whole / 60)}m ${two(whole)}s`;
  return `${Math.floor(whole / 3600)}h ${two(whole / 60)}m ${two(whole)}s`;
}

// A moment, exactly: "2.5s", "1h 5m".
function formatMoment(ms) {
  const parts = [[Math.floor(ms / 3600000), "h"], [Math.floor(ms / 60000) % 60, "m"], [(ms % 60000) / 1000, "s"]];
  return parts.filter(([count]) => count).map((part) => part.join("")).join(" ") || "0s";
}

function describeBlocks(blocks, smallest, largest) {
  if (smallest == null) return counted(blocks, "block");
  const from = smallest === largest ? "" : `${formatAmount(smallest)} to `;
  return `${counted(blocks, "block")} of ${from}${counted(largest, "byte")}`;
}
