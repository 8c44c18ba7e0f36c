import assert from "node:assert/strict";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { Account, ago } from "./account.js";
import { launch, openFile, PHONE } from "./chromium.js";
import { shop } from "./shop.js";

const ORDERS = { node: "RAW.STORE.ORDERS" };
const folder = mkdtempSync(join(tmpdir(), "map-"));
const shopMap = shop().draw(join(folder, "shop"));
let browser;

before(async () => {
  browser = await launch();
});
after(async () => {
  await browser?.close();
  rmSync(folder, { recursive: true });
});

/** Every test also fails if the page logs, throws or requests anything. */
function onPage(title, { file = shopMap, view, device }, steps) {
  test(title, async () => {
    const { page, complaints } = await openFile(browser, file, view, device);
    await steps(page, complaints);
    await page.close();
    assert.deepEqual(complaints, []);
  });
}

/** The page redraws on `hashchange`, which comes after the click or the key that causes it. */
async function navigate(page, action) {
  const old = await page.locator("main > *").elementHandle();
  await action();
  await old.waitForElementState("hidden");
}

const click = (page, locator) => navigate(page, () => locator.click());
const card = (page, name) => page.locator(".card", { has: page.getByText(name, { exact: true }) });
const cardNames = async (page) => (await page.locator(".card b").allTextContents()).sort();
const words = async (locator) => (await locator.allInnerTexts()).map((text) => text.replace(/\s+/g, " ").trim());
const heading = (page) => page.locator("h1").textContent();
const region = (page, name) => page.getByRole("region", { name, exact: true });

onPage("the overview puts trouble first, with its cause and what it feeds", {}, async (page) => {
  assert.equal(await heading(page), "2 of 3 connections need attention");
  const [tickets, store] = await words(region(page, "Needs attention").getByRole("listitem"));
  assert.match(tickets, /^tickets postgres broken .* 1 table 0 unused .*SUPPORT.* 50 models The password has expired$/);
  assert.match(store, /^store postgres healthy 1 frozen .* 3 tables 2 unused .*GET \/api\/revenue/);
  assert.match((await words(region(page, "Other connections").getByRole("listitem")))[0], /^ads postgres paused/);
  assert.match(await page.locator("#taken").innerText(), new RegExp(`^Data taken .*, ${ago(0).slice(11, 16)} UTC$`));
  assert.equal(await region(page, "Gaps").count(), 0);
});

onPage("a connection's tables have their states in words", {}, async (page) => {
  await click(page, page.getByRole("link", { name: "store postgres" }));
  assert.deepEqual(await words(page.locator(".table-list li")), [
    "REFUNDS RAW.STORE frozen 1 reader",
    "COUPONS RAW.STORE unused 700",
    "CARTS RAW.STORE dead end 1 dependent",
    "ORDERS RAW.STORE 1 dependent 12,345",
  ]);
});

onPage("search works by keyboard alone", {}, async (page) => {
  await page.keyboard.press("/");
  await page.keyboard.type("orders");
  assert.deepEqual(await page.getByRole("option").locator("b").allTextContents(), ["ORDERS", "orders", "STG_ORDERS"]);
  await page.keyboard.press("ArrowUp");
  await navigate(page, () => page.keyboard.press("Enter"));
  assert.equal(await heading(page), "STG_ORDERS");
  assert.equal(await page.getByRole("listbox").isVisible(), false);
});

onPage("search finds columns, apps and readers, and says when there is nothing", {}, async (page) => {
  for (const [query, first] of [
    ["store.public.orders.card", "card store.public.orders blocked column"],
    ["revenue sales", "REVENUE DW.MARTS.SALES column"],
    ["/api/rev", "GET /api/revenue app://shop api"],
    ["tableau", "REPORTER Tableau reader"],
  ]) {
    await page.getByRole("combobox").fill(query);
    assert.deepEqual(await words(page.getByRole("option")), [first]);
  }
  await page.getByRole("combobox").fill("zebra");
  assert.equal(await page.locator("#hit-count").innerText(), "Nothing matches “zebra”.");
  await page.getByRole("combobox").fill("coupons");
  await click(page, page.getByRole("option").first());
  assert.equal(await heading(page), "COUPONS");
});

onPage("a node's lineage runs from left to right, and has nothing else", { view: ORDERS }, async (page) => {
  const chain = ["orders", "ORDERS", "STG_ORDERS", "SALES", "REPORTER"];
  assert.deepEqual(await cardNames(page), [...chain, "BUYERS", "LEGACY", "PARTNER", "GET /api/revenue"].sort());
  const boxes = await Promise.all(chain.map((name) => card(page, name).boundingBox()));
  for (const [at, box] of boxes.slice(1).entries()) assert.ok(box.x > boxes[at].x + boxes[at].width, chain[at]);
  assert.equal(await page.locator(".link").count(), 8);
});

onPage("the panel has the readers, the last sync and the paid rows", { view: ORDERS }, async (page) => {
  const clock = (hours) => `(${ago(hours).slice(11, 16)}|${new Date().getFullYear() - 1})`;
  assert.match(await region(page, "Paid rows").innerText(), /12,345/);
  await click(page, card(page, "SALES"));
  assert.match((await words(region(page, "Fed by")))[0], new RegExp(`store Last sync .*${clock(1)} healthy`));
  assert.match((await words(region(page, "Readers")))[0], new RegExp(`REPORTER Tableau .*${clock(5)} 40 reads`));
  await click(page, card(page, "STG_ORDERS"));
  assert.match((await words(region(page, "Readers")))[0], /TRANSFORMER dbt .* 40 indirect reads/);
});

onPage("each direction has its own depth, and Back undoes each step", { view: ORDERS }, async (page) => {
  const whole = await cardNames(page);
  await click(page, page.getByRole("button", { name: "Less upstream" }));
  await click(page, page.getByRole("button", { name: "Less downstream" }));
  await navigate(page, () => page.keyboard.press("Enter"));
  assert.deepEqual(await cardNames(page), ["ORDERS", "STG_ORDERS"]);
  await page.reload();
  assert.deepEqual(await cardNames(page), ["ORDERS", "STG_ORDERS"]);
  await click(page, page.getByRole("button", { name: "More downstream" }));
  assert.deepEqual(await cardNames(page), ["BUYERS", "LEGACY", "ORDERS", "SALES", "STG_ORDERS"]);
  for (let step = 0; step < 4; step++) await navigate(page, () => page.goBack());
  assert.deepEqual(await cardNames(page), whole);
});

onPage("a wide fan is folded into a count that opens", { view: { node: "RAW.TICKETS.TICKET" } }, async (page) => {
  const reports = page.locator(".card", { hasText: "REPORT_" });
  const fold = page.locator(".fold");
  assert.deepEqual([await reports.count(), await words(fold)], [6, ["44 more Show them 44 stale"]]);
  assert.equal(await reports.getByText("stale").count(), 6);
  await click(page, fold);
  assert.deepEqual([await reports.count(), await fold.locator("b").innerText()], [36, "14 more"]);
  await click(page, fold);
  assert.deepEqual([await reports.count(), await fold.count()], [50, 0]);
  const tops = await reports.evaluateAll((all) => all.map((it) => it.offsetTop).sort((a, b) => a - b));
  const height = await reports.first().evaluate((it) => it.offsetHeight);
  assert.ok(tops.slice(1).every((top, at) => top >= tops[at] + height));
  await click(page, page.getByRole("link", { name: "Fold again" }));
  assert.equal(await reports.count(), 6);
});

onPage("a column shows its path alone, with a step known only by table dashed", { view: ORDERS }, async (page) => {
  await click(page, region(page, "Columns").getByRole("link", { name: "EMAIL" }));
  assert.deepEqual((await words(page.locator(".card"))).sort(), [
    "CONTACT BUYERS",
    "EMAIL ORDERS hashed",
    "EMAIL STG_ORDERS",
    "LEGACY DW.MARTS",
    "PARTNER share",
    "email orders hashed",
  ]);
  const dashes = await page
    .locator(".link")
    .evaluateAll((all) => all.map((it) => getComputedStyle(it).strokeDasharray));
  assert.deepEqual([dashes.length, dashes.filter((dash) => dash !== "none").length], [5, 1]);
});

onPage("a column is followed upstream", { view: { node: "DW.MARTS.SALES", column: "REVENUE" } }, async (page) => {
  assert.deepEqual(await cardNames(page), ["AMOUNT", "AMOUNT", "GET /api/revenue", "REPORTER", "REVENUE", "amount"]);
  assert.equal(await page.locator(".link.by-table").count(), 0);
});

onPage(
  "past a step known only by table, any column may be the source",
  { view: { node: "DW.MARTS.LEGACY", column: "BLOB" } },
  async (page) => {
    assert.deepEqual(await cardNames(page), ["BLOB", "ORDERS", "STG_ORDERS", "orders"]);
    assert.equal(await page.locator(".link.by-table").count(), 3);
  },
);

onPage("a blocked column goes nowhere", { view: { node: "store.public.orders", column: "card" } }, async (page) => {
  assert.deepEqual(await words(page.locator(".card")), ["card orders blocked"]);
});

onPage("a link to what the map lacks says so", { view: { ...ORDERS, column: "GONE", up: "x" } }, async (page) => {
  assert.equal(await heading(page), "Not in this map");
});

onPage("an empty account says so", { file: new Account().draw(join(folder, "empty")) }, async (page) => {
  assert.equal(await heading(page), "No connections");
});

const withGap = shop();
withGap.gaps.push({ scope: "account", part: "reads", reason: "the history could not be read" });
onPage(
  "a gap is shown, and nothing is then called unused",
  { file: withGap.draw(join(folder, "gap")) },
  async (page) => {
    assert.match(await region(page, "Gaps").innerText(), /the history could not be read/);
    assert.match((await words(page.locator(".tiles")))[0], /Unused tables Not known/);
    await click(page, page.getByRole("link", { name: "store postgres" }));
    assert.doesNotMatch(await page.locator(".table-list").innerText(), /unused|dead end/);
    assert.equal(await page.locator("header").getByText("1 gap").isVisible(), true);
  },
);

const unborn = new Account();
unborn.connect("draft");
unborn.load("draft", "notes", ["id"]);
[unborn.objects, unborn.activity] = [{}, {}];
onPage(
  "a table that was never made counts as neither used nor unused",
  { file: unborn.draw(join(folder, "unborn")) },
  async (page) => {
    assert.deepEqual(await words(page.locator(".tables")), ["1 table, never loaded"]);
  },
);

const withCycle = shop();
withCycle.link("DW.MARTS.SALES", "DW.STAGING.STG_ORDERS");
withCycle.link("DW.MARTS.SALES", ORDERS.node);
onPage("a cycle is drawn once", { file: withCycle.draw(join(folder, "cycle")), view: ORDERS }, async (page) => {
  assert.deepEqual([await page.locator(".card").count(), await page.locator(".link").count()], [9, 10]);
});

const ODD_NAMES = [
  "</script><img src=x onerror=alert(1)>",
  "<!--<script>",
  "@script@",
  "__proto__",
  "a&b=c#d%zz \"'\\",
  "é表🙂",
];
const odd = new Account();
odd.connect("odd", { name: ODD_NAMES[0], health: { state: "broken", causes: [ODD_NAMES[0]] } });
odd.gaps.push({ scope: "account", part: "shares", reason: ODD_NAMES[0] });
for (const name of ODD_NAMES) odd.read(odd.load("odd", name, [name]), { role: name, client: name });
odd.load("odd", "turned\u202e\nname", ["id"]);
onPage("names stay text", { file: odd.draw(join(folder, "odd")) }, async (page) => {
  // A map is passed on, so Fivetran's messages keep only their common words.
  assert.equal(await page.locator(".cause").textContent(), "…");
  assert.ok((await page.locator("main").textContent()).includes(ODD_NAMES[0]));
  assert.equal(await page.locator("img, main script").count(), 0);
  for (const name of ODD_NAMES) {
    await page.getByRole("combobox").fill(`public ${name}`);
    const exactly = page
      .getByRole("option")
      .filter({ has: page.getByText(name, { exact: true }), hasText: "source table" });
    await click(page, exactly);
    await click(page, region(page, "Columns").getByRole("link"));
    await page.reload();
    assert.equal(await heading(page), name);
    assert.equal(await page.locator("img, main script").count(), 0);
  }
  await page.getByRole("combobox").fill("public turned");
  assert.equal(await page.getByRole("option").locator("b").textContent(), "turned\\u{202e}\\nname");
});

onPage("the page's policy allows no fetch", {}, async (page, complaints) => {
  const refusal = page.waitForEvent("console");
  await assert.rejects(page.evaluate(() => fetch("data:,")));
  assert.match((await refusal).text(), /default-src 'none'/);
  complaints.length = 0;
});

test("a user is named only when asked for", () => {
  assert.doesNotMatch(readFileSync(shopMap, "utf8"), /SVC_BI/);
  assert.match(readFileSync(shop().draw(join(folder, "users"), "--with-users"), "utf8"), /SVC_BI as REPORTER/);
});

onPage(
  "a phone needs no sideways scrolling, and follows the dark setting",
  { device: { ...PHONE, colorScheme: "dark" } },
  async (page) => {
    const width = () => page.evaluate(() => document.documentElement.scrollWidth);
    const ground = () => page.evaluate(() => Number(getComputedStyle(document.body).backgroundColor.match(/\d+/)));
    assert.equal(await width(), PHONE.viewport.width);
    await click(page, page.getByRole("link", { name: "store postgres" }));
    assert.equal(await width(), PHONE.viewport.width);
    await click(page, page.getByRole("link", { name: "ORDERS" }));
    assert.equal(await width(), PHONE.viewport.width);
    const isInSight = async (name) => {
      const box = await card(page, name).boundingBox();
      return box.x >= 0 && box.x + box.width <= PHONE.viewport.width;
    };
    assert.deepEqual([await isInSight("ORDERS"), await isInSight("REPORTER")], [true, false]);
    await page.getByRole("button", { name: "Fit" }).click();
    assert.deepEqual([await isInSight("orders"), await isInSight("REPORTER")], [true, true]);
    assert.ok((await ground()) < 50);
    await page.emulateMedia({ colorScheme: "light" });
    assert.ok((await ground()) > 200);
  },
);
