// Measures the map in Chromium, and prints the figures as JSON: node map.js ROUNDS
//
// The company has 100 connections of 50 tables with 12 columns each. Every table has a staging view, which feeds two
// of 1,000 marts: 20,000 table edges, each with its columns, besides the reads. The first view also feeds every mart.
// "Usable" runs from the start of navigation until the overview is painted and a search has given its hits. "Choosing"
// runs from the change of address until the next frame is painted, and the slowest of five kinds of node counts.

import assert from "node:assert/strict";
import { mkdtempSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Account, ago } from "../../../../tests/browser/account.js";
import { launch, openFile } from "../../../../tests/browser/chromium.js";

const [CONNECTIONS, TABLES, COLUMNS, MARTS, COLUMN_NAMES] = [100, 50, 12, 1000, 4000];
/** @type {Record<string, string>[]} */
const CHOICES = [
  { node: "RAW.SHOP_0.TABLE_0" },
  { node: "RAW.SHOP_0.TABLE_0", column: "ID" },
  { node: "shop_70.public.table_3520" },
  { node: "DW.MARTS.MART_500" },
  { node: "Tableau.ROLE_0" },
];

function company() {
  const account = new Account();
  /** @param {number} number */
  const columnsOf = (number) => [
    "id",
    ...Array.from({ length: COLUMNS - 1 }, (_, at) => `column_${(number * 7 + at * 331) % COLUMN_NAMES}`),
  ];
  /** @param {string[]} names */
  const upper = (names) => names.map((name) => name.toUpperCase());
  const marts = Array.from({ length: MARTS }, (_, number) => {
    const columns = upper(columnsOf(number));
    const id = account.create(`DW.MARTS.MART_${number}`, columns);
    account.read(id, { role: `ROLE_${number % 10}`, client: "Tableau", columns: columns.slice(0, 4) });
    return { id, columns };
  });
  for (let number = 0; number < CONNECTIONS * TABLES; number++) {
    const connection = `shop_${Math.floor(number / TABLES)}`;
    const state = number % 1000 === 0 ? "broken" : "healthy";
    if (number % TABLES === 0) account.connect(connection, { health: { state, last_sync: ago(9) } });
    const columns = upper(columnsOf(number));
    const landing = account.load(connection, `table_${number}`, columnsOf(number), { paid_rows: number * 37 });
    const view = account.create(`DW.STAGING.STG_${connection.toUpperCase()}_TABLE_${number}`, columns, {
      kind: "VIEW",
    });
    account.link(landing, view, Object.fromEntries(columns.map((column) => [column, [column]])));
    for (const mart of number === 0 ? marts : [marts[number % MARTS], marts[(number * 7 + 1) % MARTS]]) {
      account.link(view, mart.id, Object.fromEntries([0, 1, 2].map((at) => [columns[at], [mart.columns[at]]])));
    }
  }
  const links = Object.values(account.objects).reduce((sum, { feeds }) => sum + Object.keys(feeds).length, 0);
  assert.ok(links + account.tables.length >= 20_000);
  return account;
}

/**
 * Runs in the page, and returns the milliseconds since navigation began.
 * @returns {Promise<number>}
 */
function searchAndPaint() {
  const box = /** @type {HTMLInputElement} */ (document.querySelector("#query"));
  box.value = "column_12";
  box.dispatchEvent(new Event("input"));
  return new Promise((done) => requestAnimationFrame(() => setTimeout(() => done(performance.now()))));
}

/**
 * Runs in the page, and returns the milliseconds that it took.
 * @param {Record<string, string>} view
 * @returns {Promise<number>}
 */
function chooseAndPaint(view) {
  const start = performance.now();
  location.hash = String(new URLSearchParams(view));
  return new Promise((done) => {
    const painted = () => requestAnimationFrame(() => setTimeout(() => done(performance.now() - start)));
    addEventListener("hashchange", painted, { once: true });
  });
}

const folder = mkdtempSync(join(tmpdir(), "map-"));
const [empty, large] = [new Account().draw(join(folder, "empty")), company().draw(join(folder, "large"))];
const browser = await launch();
const rounds = [];
for (let round = 0; round < Number(process.argv[2] ?? 1); round++) {
  const { page, complaints } = await openFile(browser, large);
  const usable = await page.evaluate(searchAndPaint);
  assert.ok((await page.locator("#hits a").count()) > 0);
  await page.locator("#query").press("Escape");
  let choosing = 0;
  for (const view of CHOICES) {
    choosing = Math.max(choosing, await page.evaluate(chooseAndPaint, view));
    assert.ok((await page.locator(".card").count()) > 3, `nothing was drawn for ${view.node}`);
  }
  assert.deepEqual(complaints, []);
  rounds.push([statSync(empty).size, statSync(large).size, usable / 1000, choosing / 1000]);
  await page.close();
}
await browser.close();
rmSync(folder, { recursive: true });
console.log(JSON.stringify(rounds));
