// Drives the page of --html with real mouse and key events, and compares what it shows with what
// the other reports print. tests/e2e/page.test.sh runs it, in a folder that has the inputs.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { KEY, withBrowser } from "./driver.mjs";

const ROW = 20;
const row = (depth) => ROW * depth + ROW / 2;
const grouped = (number) => number.toLocaleString("en-US");
const words = (text) => text.split(" ").filter(Boolean);

const bpsample = (options) =>
  execFileSync(process.env.BPSAMPLE, words(options), { encoding: "utf8", stdio: "pipe", maxBuffer: 1 << 26 });

let browser;
const opened = [];

async function open(options) {
  const file = `page-${opened.length}.html`;
  writeFileSync(file, bpsample(`${options} --html`));
  opened.push(pathToFileURL(file).href);
  await browser.open(file);
}

const assertText = async (selector, text) => assert.equal(await browser.text(selector), text);
const assertTexts = async (selector, texts) => assert.deepEqual(await browser.texts(selector), texts);

// The table, set out as --top sets it out, is that of OPTIONS in the window that the page names.
async function assertTop(options) {
  const [window, ...shown] = await browser.run(() => [
    document.getElementById("window-options").textContent,
    document.getElementById("top-total").textContent,
    ...[...document.querySelectorAll("#top tbody tr")].map((line) =>
      [...line.cells].slice(0, 4).map((cell) => `${cell.textContent} `).join("") +
      [...line.querySelectorAll(".name, .blocks")].map((part) => part.textContent).join(": ")),
  ]);
  const [total, , ...rows] = bpsample(`${options} ${window} --top`).trimEnd().split("\n");
  const expected = rows.filter((line) => !/^\(\d+ more;/.test(line)).map((line) => line.trim().replace(/ +/g, " "));
  assert.ok(expected.length, `${options} ${window} has rows`);
  assert.deepEqual(shown, [total, ...expected]);
}

// The colour near the right end of a frame, which is ACROSS of the way along its row.
const colourAt = (across, depth) =>
  browser.run((x, y) => {
    const canvas = document.getElementById("canvas");
    const copy = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
    copy.drawImage(canvas, -Math.floor(x * canvas.width), -y);
    return [...copy.getImageData(0, 0, 1, 1).data].slice(0, 3);
  }, across, ROW * depth + 2);

const isBlue = ([red, , blue]) => blue > red + 80;
const isOrange = ([red, , blue]) => red > blue + 80;

const CHECKS = {
  async "the header and the verdicts"() {
    await open("-i heap.data");
    await assertText("h1", "./shop");
    await assertTexts("#totals dd", ["493.0 KiB", "205", "2.5 MiB", "225", "225", "2.4 MiBat 7.8 s", "10.5 MiB+2.5 MiB growth", "225"]);
    await assertTexts("#chart .caption", ["Live bytes", "Resident bytes"]);
    const [heading, kept, ...frames] = bpsample("-i heap.data --leaks").trimEnd().split("\n").map((line) => line.trim());
    assert.equal(`#1  ${(await browser.texts(".verdict summary span")).join("  ")}`, heading);
    assert.equal((await browser.texts(".verdict p")).join("; ").toLowerCase(), kept.toLowerCase());
    await assertTexts(".verdict li", frames.map((frame) => frame.replace("> ", "")));
    await assertText(".verdict .charged", "remember (shop.c:12)");
    await assertTop("-i heap.data");
  },

  async "the mouse"() {
    await browser.click(".verdict .find");
    await assertText("#matched", "Matched: 4,800 live bytes, 1.0%");
    assert.match(await browser.text("#frame"), /^remember /);
    await browser.type("/", KEY.escape, KEY.escape);
    await browser.drag("#track", 0.5, 0.15);
    await assertText("#window-options", "--from 3s --to 10s");
    await assertTop("-i heap.data");
    await browser.drag("#track", 0.15, 0.25);
    await assertText("#window-options", "--from 5s --to 10s");
    await browser.mouse("#canvas", [0.5, row(3)]);
    await assertText("#frame", "remember 1,200 live bytes, 100.0%");
    await browser.click("#whole-time");
    await browser.click("#canvas", [0.995, row(3)]);
    await browser.mouse("#canvas", [0.1, row(3)]);
    await assertText("#frame", "remember 4,800 live bytes, 1.0%");
    await browser.click("#unzoom");
    await browser.mouse("#canvas", [0.1, row(3)]);
    await assertText("#frame", "cache_put 500,000 live bytes, 99.0%");
  },

  async "the keyboard, on calls"() {
    await open("-i version-1.data");
    await assertText("#verdicts", "");
    assert.match(await browser.text("#warnings"), /lost 1 sample[^]*no debug information/);
    await assertTexts("#chart .caption", ["Calls in each 1s"]);
    await browser.type("f", KEY.down, KEY.right, KEY.enter, KEY.down, KEY.down);
    await assertText("#frame", "walk 50 calls, 31.2%");
    await browser.type(KEY.escape, "i", KEY.down, KEY.down);
    await assertText("#frame", "add_label 90 calls, 56.2%");
    await browser.type("i/^wal", KEY.enter);
    await assertTexts("#matched, #frame, #top .name", ["Matched: 50 calls, 31.2%", "walk 50 calls, 31.2%", "walk"]);
    await browser.type("/[", KEY.enter);
    await assertText("#matched", "No match");
    await browser.type(KEY.escape, "wt", KEY.tab, KEY.home);
    await assertText("#window-options", "--to 1s");
    await browser.type(KEY.shift, KEY.right);
    await assertText("#window-options", "--from 1s --to 2s");
    await assertTop("-i version-1.data --weight samples");
    await browser.type(KEY.shift, KEY.right);
    await assertText("#empty", "No stack has any samples here.");
  },

  async "a day, in merged steps, with releases"() {
    await open("-i day.data");
    await browser.type("t", KEY.pageUp, KEY.tab, KEY.home);
    await assertText("#window-options", "--from 3000s --to 3300s");
    await assertTop("-i day.data");
    const rows = JSON.parse(bpsample("-i day.data --from 3000 --to 3300 --top --json"));
    const shrunk = rows.find((each) => each.flat < 0 && each.cum === each.flat);
    assert.match(await browser.text("#legend"), /released/);
    await browser.type(`/${shrunk.name}$`, KEY.enter, KEY.enter);
    await assertText("#matched", `Matched: ${grouped(shrunk.cum)} live bytes`);
    await browser.type("/", KEY.escape, KEY.escape, "w");
    await assertTop("-i day.data --weight live-blocks");
  },

  async "a base"() {
    const options = "-i heap-fixed.data --base heap.data";
    await open(options);
    await assertTop(options);
    await assertTexts("#legend > span", ["gone", "shrank", "same", "grew", "new"]);
    await assertTexts("#verdicts h3, .verdict summary .name", ["Named only in the base", "remember (shop.c:12)"]);
    await assertTexts("#top td:has(.tag) :is(.name, .tag)", ["remember", "gone"]);
    assert.ok(isBlue(await colourAt(0.995, 3)), "what is gone is drawn, in blue");
    await browser.type("/remember", KEY.enter);
    await assertText("#frame", "remember -4,800 live bytes, from 4,800 to 0");
    await browser.type("/", KEY.escape, "t", KEY.right, KEY.right);
    await assertTop(options);
    await assertTexts("#top .tag, #legend > span", ["gained less than the base", "same", "gained more"]);
    await open("-i heap.data --base heap-fixed.data");
    assert.ok(isOrange(await colourAt(0.995, 3)), "what is new is orange");
    await browser.type("/", KEY.shift, KEY.tab);
    await browser.type(KEY.end);
    await browser.mouse("#canvas", [0.1, row(3)]);
    await assertText("#frame", "remember +4,800 live bytes, from 0 to 4,800"); // as wide as its change
    assert.match(await browser.text(".verdict"), /Not named in the base/);
  },

  async "filters, sums and other formats"() {
    const inputs = "-i heap.data -i heap-fixed.data --lines --by thread --wrapper remember --ignore pool_get --weight bytes";
    await open(`${inputs} --from 2.2 --to 15`);
    await browser.type("t", KEY.right);
    await assertText("#window-options", "--from 3s --to 15s");
    await assertTop(inputs);
    for (const options of ["-i heap.data --peak", "-i blocks.data", "-i after.folded --base before.folded"]) {
      await open(options);
      await assertTop(options);
    }
    await assertText("#time-section", "");
  },

  async "a deep stack, and a long table"() {
    await open("-i deep.folded");
    await browser.type("/^f299$", KEY.enter, KEY.up);
    await assertText("#frame", "f298 1 sample, 100.0%");
    await browser.mouse("#flame", [0.5, row(0)]);
    assert.match(await browser.text("#frame"), /^f2[67]\d /, "the graph has scrolled");
    await browser.type("/", KEY.escape);
    await browser.click("#top th button");
    await browser.click("#more");
    const names = await browser.texts("#top .name");
    assert.deepEqual([names.length, names[0]], [230, "f1"]);
  },

  async "Valgrind's verdicts"() {
    await open("-i valgrind.log");
    await assertTop("-i valgrind.log");
    await assertTexts(".verdict summary span", ["48 B", "lose (a.c:5)", "definitely lost", "100 B", "keep (a.c:9)", "still reachable"]);
    await assertText(".verdict[open] p", "48 bytes in 2 blocks");
  },

  async "a leak's holder"() {
    await open("-i holders.data");
    assert.equal((await browser.texts(".verdict[open] p"))[0], "Held by global sessions → a block from table_grow");
  },

  async "names stay text"() {
    for (const options of ["-i hostile-names.data --lines", "-i <!--<script>.folded"]) {
      await open(options);
      const names = JSON.parse(bpsample(`${options} --top --json`)).map(({ name }) => name);
      assert.deepEqual((await browser.texts("#top .name")).sort(), names.sort());
      assert.ok(names.some((name) => name.includes("</script><img src=x>")));
      assert.deepEqual(await browser.run(() => [document.images.length, document.scripts.length]), [0, 2]);
    }
  },

  async "a recording cut off before its first interval"() {
    await open("-i empty.data");
    assert.match(await browser.text("#warnings"), /empty.data was cut off/);
    await assertText("#empty", "No stack has any calls here.");
    await assertTexts("#totals dd", ["unknown", "unknown"]);
    await browser.type("tfiw/a", KEY.enter);
  },

  async "dark and narrow"() {
    await open("-i heap.data --base heap-fixed.data");
    const light = await colourAt(0.5, 0);
    await browser.prefer("dark");
    await browser.resize(340, 700);
    await browser.settle();
    assert.ok(light[1] > 180 && (await colourAt(0.5, 0))[1] < 100, "the graph follows the theme");
    assert.equal(await browser.run(() => document.documentElement.scrollWidth - document.documentElement.clientWidth), 0);
    await browser.type(KEY.tab, KEY.tab, KEY.enter, "?");
    assert.deepEqual(await colourAt(0.5, 0), light);
    assert.match(await browser.text("#keys"), /Zoom in/);
  },
};

await withBrowser(async (started) => {
  browser = started;
  await browser.prefer("light");
  for (const [name, check] of Object.entries(CHECKS)) {
    console.log(name);
    try {
      await check();
    } catch (error) {
      console.log(await browser.consoleMessages());
      await browser.screenshot("failure.png");
      throw error;
    }
  }
  assert.deepEqual(await browser.consoleMessages(), []);
  assert.deepEqual(await browser.requests(), opened);

  // The policy is in force: even the page's own script could not make markup.
  assert.match(await browser.run(() => {
    try {
      document.body.innerHTML = "<b></b>";
    } catch (error) {
      return error.message;
    }
  }), /TrustedHTML/);
});
