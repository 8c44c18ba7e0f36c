/** @import { Connection } from "./graph.js" */
import { html } from "./dom.js";
import { nodes } from "./graph.js";
import { figure, lastSyncOf } from "./labels.js";
import { feedsOf, healthOf, tiles } from "./overview.js";
import { tableList } from "./table_list.js";

/** @param {Connection} connection */
export function drawConnection(connection) {
  const tables = connection.tables.map((index) => nodes[index]);
  const billed = tables.flatMap(({ paidRows }) => paidRows ?? []);

  return html(
    "div",
    { class: "page" },
    html("a", { class: "back", href: "#" }, "← All connections"),
    html("h1", { tabindex: "-1" }, connection.name),
    html("p", { class: "summary muted" }, healthOf(connection), `${connection.service} · ${lastSyncOf(connection)}`),
    connection.cause && html("p", { class: "cause" }, connection.cause),
    tiles([
      ["Tables loaded", connection.loaded],
      ["Unused tables", connection.unused],
      ["Frozen tables", connection.frozen],
      ["Paid rows, 30 days", billed.length === 0 ? null : billed.reduce((sum, rows) => sum + rows)],
    ]),
    html("h2", {}, "Feeds"),
    feedsOf(connection),
    html("h2", {}, "Tables", html("span", {}, figure(tables.length))),
    tables.length === 0
      ? html("p", { class: "muted" }, "No table of this connection was found.")
      : tableList(tables, 100),
  );
}
