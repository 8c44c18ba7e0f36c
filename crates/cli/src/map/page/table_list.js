/** @import { GraphNode } from "./graph.js" */
import { addressOfNode } from "./address.js";
import { html, pagedList } from "./dom.js";
import { badges, counted, figure, kindIcon, twoLines } from "./labels.js";

/** @param {GraphNode} table */
function tableRow(table) {
  const readers = table.down.filter((edge) => edge.down.kind === "reader").length;
  const dependents = table.down.length - readers;
  const uses = [dependents > 0 && counted(dependents, "dependent"), readers > 0 && counted(readers, "reader")];
  return html(
    "li",
    {},
    html("a", { href: addressOfNode(table) }, kindIcon(table.kind), twoLines(table.name, table.place)),
    html("div", {}, badges(table.marks)),
    html("small", {}, uses.filter(Boolean).join(" · ")),
    html("span", { class: "paid" }, table.paidRows !== undefined && figure(table.paidRows)),
  );
}

/**
 * @param {GraphNode[]} tables
 * @param {number} pageSize
 */
export function tableList(tables, pageSize) {
  const labels = ["Table", "State", "Used by", "Paid rows"].map((label) => html("span", {}, label));
  return html(
    "div",
    { class: "sheet table-list" },
    html("div", { class: "labels", "aria-hidden": "true" }, labels),
    pagedList("records", tables, pageSize, tableRow),
  );
}
