// usage: node screenshot.mjs PAGE IMAGE
import { withBrowser } from "./driver.mjs";

const [page, image] = process.argv.slice(2);
await withBrowser(async (browser) => {
  await browser.open(page);
  await browser.resize(1200, await browser.run(() => Math.ceil(document.querySelector(".columns").getBoundingClientRect().bottom) + 8));
  await browser.screenshot(image);
});
