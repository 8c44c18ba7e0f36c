/** @import { Connection } from "./graph.js" */
import { addressOf, addressOfNode } from "./address.js";
import { html, pagedList } from "./dom.js";
import { data, nodes } from "./graph.js";
import { badge, counted, figure, fullName, kindIcon, lastSyncOf, twoLines, whenTaken } from "./labels.js";
import { tableList } from "./table_list.js";

/** @param {Connection} connection */
export function healthOf(connection) {
  const { health, frozen, hasGap } = connection;
  return html(
    "span",
    { class: "badges" },
    badge(health),
    frozen > 0 && badge("frozen", `${figure(frozen)} frozen`),
    hasGap && badge("gap"),
  );
}

/** @param {Connection} connection */
export function feedsOf({ models, consumers, consumerCount }) {
  const chips = consumers.map((index) => {
    const node = nodes[index];
    const attributes = { class: "chip", href: addressOfNode(node), title: fullName(node) };
    return html("a", attributes, kindIcon(node.kind), html("span", { class: "name" }, node.name));
  });
  const rest = [
    consumerCount > chips.length && `${figure(consumerCount - chips.length)} more`,
    models > 0 && counted(models, "model"),
  ].filter(Boolean);
  const words = chips.length + rest.length === 0 ? "Nothing found" : rest.join(" · ");
  return html("div", { class: "feeds" }, chips, words && html("small", {}, words));
}

/** @param {Connection} connection */
function tablesOf({ loaded, neverLoaded, unused }) {
  if (loaded === 0 && neverLoaded > 0)
    return html("small", { class: "tables" }, `${counted(neverLoaded, "table")}, never loaded`);
  const bar = html("span", { class: "bar", "aria-hidden": "true" });
  bar.style.setProperty("--used", `${100 * (1 - (unused ?? 0) / loaded)}%`);
  const detail = unused === null ? "use not known" : `${figure(unused)} unused`;
  return html(
    "div",
    { class: "tables" },
    html("span", {}, counted(loaded, "table"), html("small", {}, detail)),
    unused !== null && loaded > 0 && bar,
  );
}

/** @param {Connection} connection */
function connectionRow(connection) {
  const { id, name, service, cause } = connection;
  return html(
    "li",
    {},
    html("a", { class: "connection", href: addressOf({ connection: id }) }, twoLines(name, service)),
    html("div", { class: "health" }, healthOf(connection), html("small", {}, lastSyncOf(connection))),
    tablesOf(connection),
    feedsOf(connection),
    cause && html("p", { class: "cause" }, cause),
  );
}

/**
 * @param {string} title
 * @param {Connection[]} connections
 */
function connectionList(title, connections) {
  if (connections.length === 0) return null;
  const labels = ["Connection", "Health", "Tables", "Feeds"].map((label) => html("span", {}, label));
  return html(
    "section",
    { "aria-label": title },
    html("h2", {}, title, html("span", {}, figure(connections.length))),
    html(
      "div",
      { class: "sheet connections" },
      html("div", { class: "labels", "aria-hidden": "true" }, labels),
      pagedList("records", connections, 100, connectionRow),
    ),
  );
}

/** @param {[label: string, value: number | null][]} figures */
export function tiles(figures) {
  const tile = (/** @type {typeof figures[0]} */ [label, value]) =>
    html(
      "div",
      {},
      html("dt", {}, label),
      html("dd", { class: value === null && "muted" }, value === null ? "Not known" : figure(value)),
    );
  return html("dl", { class: "tiles sheet" }, figures.map(tile));
}

function gapsNotice() {
  if (data.gaps.length === 0) return null;
  return html(
    "section",
    { class: "gaps", "aria-label": "Gaps" },
    html(
      "p",
      {},
      badge("gap", counted(data.gaps.length, "gap")),
      "Some things could not be read, so there may be more uses than the map shows.",
    ),
    pagedList("", data.gaps, 3, (gap) => html("li", {}, gap)),
  );
}

/**
 * @param {string} title
 * @param {string} advice
 */
export function emptyState(title, advice) {
  return html(
    "div",
    { class: "empty" },
    kindIcon("source"),
    html("h1", { tabindex: "-1" }, title),
    html("p", { class: "muted" }, advice),
  );
}

export function drawOverview() {
  const { connections } = data;
  if (connections.length === 0) {
    const advice = "No Fivetran connection that loads into this Snowflake account was found.";
    return html("div", { class: "page" }, gapsNotice(), emptyState("No connections", advice));
  }
  const trouble = connections.filter((connection) => connection.trouble);
  const rest = connections.filter((connection) => !connection.trouble);
  /** @param {"loaded" | "unused"} field */
  const total = (field) => connections.reduce((sum, connection) => sum + (connection[field] ?? 0), 0);
  const frozen = nodes.filter(({ marks }) => marks.includes("frozen"));
  const all = counted(connections.length, "connection");
  const title =
    trouble.length === 0
      ? all
      : `${figure(trouble.length)} of ${all} ${trouble.length === 1 ? "needs" : "need"} attention`;
  return html(
    "div",
    { class: "page" },
    html("h1", { tabindex: "-1" }, title),
    html("p", { class: "muted" }, `${whenTaken()}.`),
    gapsNotice(),
    tiles([
      ["Tables loaded", total("loaded")],
      ["Unused tables", connections.some(({ unused }) => unused === null) ? null : total("unused")],
      ["Stale objects", nodes.filter(({ marks }) => marks.includes("stale")).length],
      ["Apps and readers", nodes.filter(({ kind }) => kind === "app" || kind === "reader").length],
    ]),
    connectionList("Needs attention", trouble),
    frozen.length > 0 &&
      html(
        "section",
        { "aria-label": "Frozen tables" },
        html("h2", {}, "Frozen tables", html("span", {}, figure(frozen.length))),
        tableList(frozen, 5),
      ),
    connectionList(trouble.length === 0 ? "Connections" : "Other connections", rest),
    html(
      "footer",
      {},
      data.notes.map((note) => html("p", {}, note)),
    ),
  );
}
