/** @import { Child } from "./dom.js" */
/** @import { Connection, Edge, GraphNode } from "./graph.js" */
import { addressOf, addressOfNode } from "./address.js";
import { html, pagedList } from "./dom.js";
import { BY_TABLE, columnName, columnsAcross, connectionsBehind, data, marksOfColumn, WHOLE } from "./graph.js";
import { badge, badges, counted, figure, kindIcon, lastSyncOf, meaningOf, moment, twoLines } from "./labels.js";

/**
 * @param {string} title
 * @param {number | null} count
 * @param {(Child | Child[])[]} content
 */
function panelSection(title, count, ...content) {
  const heading = html("h2", {}, title, count !== null && count > 0 && html("span", {}, figure(count)));
  return html("section", { "aria-label": title }, heading, ...content);
}

/** @param {Connection} connection */
function syncRow(connection) {
  const href = addressOf({ connection: connection.id });
  return html(
    "li",
    {},
    html("a", { href }, twoLines(connection.name, lastSyncOf(connection)), badge(connection.health)),
  );
}

/**
 * @param {GraphNode} other
 * @param {Edge} edge
 * @param {boolean} byTable
 */
function readRow(other, { lastRead, reads, indirect }, byTable) {
  const amount = byTable ? "columns unknown" : counted(reads ?? 0, indirect ? "indirect read" : "read");
  const when = lastRead !== undefined && twoLines(moment(lastRead), amount);
  return html("li", {}, html("a", { href: addressOfNode(other) }, twoLines(other.name, other.place), when));
}

/** @param {Edge[]} edges */
function latestFirst(edges) {
  return [...edges].sort((a, b) => (b.lastRead ?? 0) - (a.lastRead ?? 0));
}

/**
 * @param {GraphNode} node
 * @param {number} column
 */
function readersSection(node, column) {
  /** @param {Edge} edge */
  const across = (edge) => columnsAcross(edge, "down", column);
  const reads = latestFirst(node.down.filter((edge) => edge.down.kind === "reader" && across(edge).length > 0));
  const none =
    data.gaps.length > 0
      ? "None was found, but the map has gaps."
      : `No read is on record in the last ${data.days} days.`;
  return panelSection(
    "Readers",
    reads.length,
    reads.length === 0
      ? html("p", { class: "muted" }, none)
      : pagedList("rows reads", reads, 6, (edge) =>
          readRow(edge.down, edge, column !== WHOLE && across(edge).includes(BY_TABLE)),
        ),
    column !== WHOLE && reads.length > 0 && html("small", {}, "Times and counts are for the whole table."),
  );
}

/**
 * @param {GraphNode} node
 * @param {number} chosen
 */
function columnsSection(node, chosen) {
  /** @param {number} column */
  const row = (column) => {
    const name = columnName(node, column);
    const attributes = {
      href: addressOfNode(node, column === chosen ? WHOLE : column),
      "aria-current": column === chosen && "true",
      "data-control": `column ${name}`,
    };
    return html(
      "li",
      {},
      html("a", attributes, html("span", { class: "name" }, name), badges(marksOfColumn(node, column))),
    );
  };
  const list = pagedList("rows columns", [...node.columns.keys()], Math.max(100, chosen + 1), row);
  const isPartial = node.kind === "source" && node.down.some((edge) => edge.pairs.includes(BY_TABLE));
  if (node.columns.length === 0 && !isPartial) return null;
  const caveat = isPartial && html("small", {}, "Fivetran did not describe every column of this table.");
  return panelSection("Columns", node.columns.length, list, caveat);
}

/**
 * @param {GraphNode} node
 * @param {number} column
 */
function panelHeading(node, column) {
  const whole = column === WHOLE;
  const marks = [...marksOfColumn(node, column), ...node.marks];
  return html(
    "div",
    { class: "subject" },
    html("p", { class: "eyebrow" }, kindIcon(node.kind), whole ? node.type : "column"),
    html("h1", { tabindex: "-1" }, whole ? node.name : columnName(node, column)),
    html("p", { class: "muted" }, node.place, !whole && [".", html("a", { href: addressOfNode(node) }, node.name)]),
    marks.map((mark) => html("p", { class: "verdict" }, badge(mark), html("span", {}, meaningOf(mark)))),
  );
}

/**
 * @param {GraphNode} node
 * @param {number} column
 */
export function drawPanel(node, column) {
  const { kind, paidRows } = node;
  const connections = connectionsBehind(node);
  const paid = paidRows === undefined ? "Not known" : [html("b", {}, figure(paidRows)), " in the last 30 days"];
  return html(
    "aside",
    { class: "panel" },
    panelHeading(node, column),
    connections.length > 0 && panelSection("Fed by", connections.length, pagedList("rows", connections, 4, syncRow)),
    kind === "landing" && panelSection("Paid rows", null, html("p", { class: "muted" }, paid)),
    (kind === "landing" || kind === "model") && readersSection(node, column),
    kind === "reader" &&
      panelSection(
        "Reads",
        node.up.length,
        pagedList("rows reads", latestFirst(node.up), 12, (edge) => readRow(edge.up, edge, false)),
      ),
    columnsSection(node, column),
  );
}
