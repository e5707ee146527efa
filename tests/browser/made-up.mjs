// usage: node made-up.mjs STACKS INTERVALS [CHANGES] > FILE
// Writes a recording of the heap (docs/recording-format.md) that would take too long to record. In
// each second, CHANGES of the stacks gain or release blocks, in fractions as estimates do.
import { gzipSync } from "node:zlib";

const [stackCount, intervalCount, changeCount = 2] = process.argv.slice(2).map(Number);
const FUNCTIONS = Math.min(3 * stackCount, 5000);
const SECOND = 1e9;
const KIND = { string: 1, run: 2, frame: 5, thread: 6, stack: 7, changes: 8, interval: 9, end: 10, sizes: 13 };
const HEAP_WEIGHTS = 31;

let seed = 1;
const random = (below) => Math.floor(((seed = (seed * 48271) % 2147483647) / 2147483647) * below);

function putUint(out, value) {
  for (; value >= 128; value = Math.floor(value / 128)) out.push((value % 128) + 128);
  out.push(value);
}

const double = Buffer.alloc(8);

function putNumber(out, value) {
  if (Number.isInteger(value)) return putUint(out, 4 * Math.abs(value) + (value < 0 ? 2 : 0));
  double.writeDoubleLE(value);
  out.push(1);
  for (let i = 0; i < 8; i++) out.push(double[i]);
}

function putBytes(out, bytes) {
  putUint(out, bytes.length);
  for (let i = 0; i < bytes.length; i++) out.push(bytes[i]);
  return out;
}

const word = (value) => Buffer.from([0, 8, 16, 24].map((shift) => value >>> shift));
const checksum = (bytes) => gzipSync(bytes, { level: 0 }).subarray(-8, -4);

const parts = [Buffer.from("894250530d0a1a0a", "hex"), word(1)];
let pending = [];

function closeBlock() {
  const records = Buffer.from(pending);
  parts.push(word(records.length), checksum(word(records.length)), records, checksum(records));
  pending = [];
}

function record(kind, bytes) {
  if (pending.length > 65536) closeBlock();
  pending.push(KIND[kind]);
  putBytes(pending, bytes);
}

function fields(kind, ...values) {
  const bytes = [];
  for (const value of values) putUint(bytes, value);
  record(kind, bytes);
}

let strings = 0;
function string(text) {
  record("string", putBytes([], Buffer.from(text)));
  return ++strings;
}

// Each stack branches off an earlier one, and ends in malloc.
function writeStacks() {
  const names = ["malloc", "main", ...Array.from({ length: FUNCTIONS }, (_, i) => `module${i % 37}::function_${i}`)];
  for (const name of names) fields("frame", string(name), 0, 0, 0, 0, 0, 0);
  const known = new Set();
  const branches = [];
  for (let stack = 0, nodes = 0; stack < stackCount; ) {
    const parent = stack ? branches[random(branches.length)] : 0;
    const frames = Array.from({ length: 1 + random(4) }, () => 2 + random(FUNCTIONS));
    if (!stack) frames.unshift(1);
    if (known.has(`${parent} ${frames[0]}`)) continue;
    frames.forEach((frame, i) => {
      known.add(`${i ? nodes : parent} ${frame}`);
      branches.push(++nodes);
    });
    fields("stack", 0, parent, frames.length + 1, ...frames, 0);
    nodes++;
    fields("sizes", stack, sizeOf(stack), sizeOf(stack));
    stack++;
  }
}

const sizeOf = (stack) => 17 + 40 * (stack % 50);

function writeIntervals() {
  const live = new Float64Array(stackCount);
  let level = 0;
  for (let interval = 0, next = 0; interval < intervalCount; interval++) {
    const changes = [];
    for (let i = 0; i < changeCount; i++) {
      const stack = next++ % stackCount;
      const made = 1 + random(40) / 4;
      const gain = made - (stack % 3 && random(2) ? live[stack] : 0);
      live[stack] += gain;
      level += gain * sizeOf(stack);
      putUint(changes, stack);
      putUint(changes, HEAP_WEIGHTS);
      for (const weight of [1, made, made * sizeOf(stack), gain * sizeOf(stack), gain]) putNumber(changes, weight);
    }
    record("changes", putBytes([], changes));
    const high = Math.round(level);
    fields("interval", SECOND, changeCount, 0, changeCount, 8e6 + high, 4e6 + high, 0, 0, high, SECOND);
  }
}

const probe = string("heap");
fields("run", HEAP_WEIGHTS, string("./made-up"), 1, 0, 0, SECOND, 0, 1, probe);
fields("thread", 1, probe, probe);
writeStacks();
writeIntervals();
fields("end", string("duration"), 0);
closeBlock();
process.stdout.write(Buffer.concat(parts));
