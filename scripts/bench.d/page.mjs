// usage: node page.mjs ROUNDS FILE...
// Opens the files in turn, and prints for each its name and the seconds until it had been painted.
import { basename } from "node:path";
import { withBrowser } from "../../tests/browser/driver.mjs";

const [rounds, ...files] = process.argv.slice(2);
await withBrowser(async (browser) => {
  for (let round = 0; round < Number(rounds); round++) {
    for (const file of files) {
      await browser.send("/url", { url: "about:blank" });
      await browser.open(file);
      await browser.settle();
      console.log(basename(file), await browser.run(() => performance.now() / 1000));
      const messages = await browser.consoleMessages();
      if (file.endsWith(".html") && messages.length) throw new Error(messages.join("\n"));
    }
  }
});
