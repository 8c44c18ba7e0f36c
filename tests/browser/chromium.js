// Opens a file in the Chromium that is installed, with no network.

/** @import { Browser, BrowserContextOptions } from "playwright-core" */
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const NAMES = ["chromium", "chromium-browser", "google-chrome"];
export const LAPTOP = { viewport: { width: 1440, height: 860 } };
export const PHONE = { viewport: { width: 375, height: 740 }, isMobile: true, hasTouch: true };

export function launch() {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const onPath = NAMES.flatMap((name) => folders.map((folder) => join(folder, name))).find((it) => existsSync(it));
  const executablePath = process.env.CHROMIUM || onPath;
  if (!executablePath) throw new Error("Chromium is not on PATH; install it, or give its path in CHROMIUM");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

/**
 * `complaints` gathers all that the page logs or throws, and every request but the one for the file.
 * @param {Browser} browser
 * @param {string} file
 * @param {Record<string, string>} view
 * @param {BrowserContextOptions} device
 */
export async function openFile(browser, file, view = {}, device = LAPTOP) {
  const page = await browser.newPage({ offline: true, timezoneId: "UTC", ...device });
  const address = pathToFileURL(file).href;
  /** @type {string[]} */
  const complaints = [];
  page.on("console", (message) => complaints.push(message.text()));
  page.on("pageerror", (error) => complaints.push(String(error)));
  page.on("request", (request) => {
    if (!request.url().startsWith(address)) complaints.push(`a request for ${request.url()}`);
  });
  await page.goto(`${address}#${new URLSearchParams(view)}`);
  return { page, complaints };
}
