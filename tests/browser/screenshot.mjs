// usage: node screenshot.mjs PAGE IMAGE
// A picture of the page of a 30-second recording, with a window selected.
import { withBrowser } from "./driver.mjs";

const [page, image] = process.argv.slice(2);
await withBrowser(async (browser) => {
  await browser.open(page);
  await browser.devtools("Emulation.setScrollbarsHidden", { hidden: true });
  await browser.resize(1100, 1200);
  await browser.drag("#track", 2 / 30, 25 / 30);
  await browser.resize(1100, await browser.run(() => Math.ceil(document.querySelector(".columns").getBoundingClientRect().bottom) + 8));
  await browser.screenshot(image);
});
