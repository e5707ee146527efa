// Headless Chromium, through chromedriver's W3C WebDriver protocol.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

export const KEY = {
  backspace: "\uE003", tab: "\uE004", enter: "\uE007", shift: "\uE008", escape: "\uE00C", pageUp: "\uE00E",
  pageDown: "\uE00F", end: "\uE010", home: "\uE011", left: "\uE012", up: "\uE013", right: "\uE014", down: "\uE015",
};

const FLAGS = [
  "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
  "--disable-component-update", "--disable-sync", "--disable-dev-shm-usage", "--disable-smooth-scrolling",
  "--disable-lcd-text", "--host-resolver-rules=MAP * ~NOTFOUND", ...(process.getuid() === 0 ? ["--no-sandbox"] : []),
];

function portOf(driver) {
  return new Promise((resolve, reject) => {
    let text = "";
    driver.stdout.on("data", (more) => {
      const found = /started successfully on port (\d+)\./.exec((text += more));
      if (found) resolve(found[1]);
    });
    driver.on("error", reject);
    driver.on("exit", () => reject(new Error(`chromedriver ended: ${text}`)));
  });
}

class Browser {
  constructor(url) {
    this.url = url;
  }

  async send(path, body, method = body ? "POST" : "GET") {
    const response = await fetch(this.url + path, { method, body: body && JSON.stringify(body) });
    const { value } = await response.json();
    if (!response.ok) throw new Error(`${path}: ${value.message}`);
    return value;
  }

  open(file) {
    return this.send("/url", { url: pathToFileURL(file).href });
  }

  // Run FUNC in the page.
  run(func, ...args) {
    return this.send("/execute/sync", { script: `return (${func})(...arguments)`, args });
  }

  // Wait until the page has been painted, and has answered any change of size.
  settle() {
    return this.run(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(() => done()))));
  }

  devtools(cmd, params) {
    return this.send("/goog/cdp/execute", { cmd, params });
  }

  resize(width, height) {
    return this.devtools("Emulation.setDeviceMetricsOverride", { width, height, deviceScaleFactor: 1, mobile: false });
  }

  prefer(scheme) {
    return this.devtools("Emulation.setEmulatedMedia", { features: [{ name: "prefers-color-scheme", value: scheme }] });
  }

  // Shift stays down to the end of KEYS.
  type(...keys) {
    const all = [...keys.join("")];
    const actions = all.flatMap((value) => [{ type: "keyDown", value }, ...(value === KEY.shift ? [] : [{ type: "keyUp", value }])]);
    if (all.includes(KEY.shift)) actions.push({ type: "keyUp", value: KEY.shift });
    return this.send("/actions", { actions: [{ type: "key", id: "keys", actions }] });
  }

  // Each step is "pointerDown", "pointerUp", or [a share of SELECTOR's width, pixels from its top].
  async mouse(selector, ...steps) {
    const box = await this.run((css) => {
      document.querySelector(css).scrollIntoView({ block: "nearest" });
      return document.querySelector(css).getBoundingClientRect().toJSON();
    }, selector);
    const move = ([across, down]) =>
      ({ type: "pointerMove", duration: 0, x: Math.round(box.x + across * box.width), y: Math.round(box.y + down) });
    const actions = steps.map((step) => (Array.isArray(step) ? move(step) : { type: step, button: 0 }));
    await this.send("/actions", { actions: [{ type: "pointer", id: "mouse", actions }] });
    await this.settle();
  }

  click(selector, place = [0.5, 6]) {
    return this.mouse(selector, place, "pointerDown", "pointerUp");
  }

  drag(selector, from, to) {
    return this.mouse(selector, [from, 40], "pointerDown", [(from + to) / 2, 40], [to, 40], "pointerUp");
  }

  // The text of each element that SELECTOR finds and that is shown.
  texts(selector) {
    return this.run((css) => [...document.querySelectorAll(css)].filter((node) => node.checkVisibility()).map((node) => node.textContent), selector);
  }

  async text(selector) {
    return (await this.texts(selector)).join("\n");
  }

  // What has come since the last call.
  async consoleMessages() {
    return (await this.send("/se/log", { type: "browser" })).map((entry) => entry.message);
  }

  async requests() {
    const events = (await this.send("/se/log", { type: "performance" })).map((entry) => JSON.parse(entry.message).message);
    return events.filter((event) => event.method === "Network.requestWillBeSent").map((event) => event.params.request.url);
  }

  async screenshot(file) {
    await this.settle();
    writeFileSync(file, Buffer.from(await this.send("/screenshot"), "base64"));
  }
}

// Call USE with a new browser, and end it afterwards.
export async function withBrowser(use) {
  const binary = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
  const home = mkdtempSync(join(tmpdir(), "page-"));
  const driver = spawn("chromedriver", ["--port=0"], { stdio: ["ignore", "pipe", "inherit"] });
  const ended = once(driver, "exit");
  let browser = null;
  try {
    const server = new Browser(`http://127.0.0.1:${await portOf(driver)}`);
    const alwaysMatch = {
      "goog:chromeOptions": { binary, args: [...FLAGS, `--user-data-dir=${home}`] },
      "goog:loggingPrefs": { browser: "ALL", performance: "ALL" },
    };
    const { sessionId } = await server.send("/session", { capabilities: { alwaysMatch } });
    browser = new Browser(`${server.url}/session/${sessionId}`);
    await browser.send("/url", { url: "about:blank" });
    await browser.resize(1280, 1000);
    await Promise.all([browser.requests(), browser.consoleMessages()]); // those of its start page
    return await use(browser);
  } finally {
    await browser?.send("", null, "DELETE").catch(() => {});
    driver.kill();
    await ended;
    rmSync(home, { recursive: true, force: true, maxRetries: 5 });
  }
}
