// Takes the README's picture of the demo's map: node tools/screenshot.js MAP PICTURE

import assert from "node:assert/strict";
import { launch, openFile } from "../tests/browser/chromium.js";

const VIEW = { node: "RAW.STORE_PUBLIC.ORDERS" };
const WINDOW = { viewport: { width: 1500, height: 610 } };

const [map, path] = process.argv.slice(2);
const browser = await launch();
try {
  const { page, complaints } = await openFile(browser, map, VIEW, WINDOW);
  assert.ok((await page.locator(".card").count()) > 1, `${map} has no lineage for ${VIEW.node}`);
  assert.deepEqual(complaints, []);
  await page.screenshot({ path });
} finally {
  await browser.close();
}
