// The address's fragment holds the whole view, so a link can be sent and Back works.

/** @import { GraphNode } from "./graph.js" */
import { columnName, WHOLE } from "./graph.js";

/**
 * @typedef {object} View
 * @property {string | null} connection
 * @property {string | null} node
 * @property {string | null} column
 * @property {number} up
 * @property {number} down
 * @property {string[]} open A fold's name, once for each time that it was opened.
 */

const DEFAULT_DEPTH = 6;

/** @returns {View} */
export function currentView() {
  const fragment = new URLSearchParams(location.hash.slice(1));
  /** @param {string} name */
  const depth = (name) => (/^\d+$/.test(fragment.get(name) ?? "") ? Number(fragment.get(name)) : DEFAULT_DEPTH);
  return {
    connection: fragment.get("connection"),
    node: fragment.get("node"),
    column: fragment.get("column"),
    up: depth("up"),
    down: depth("down"),
    open: fragment.getAll("open"),
  };
}

/** @param {Partial<View>} view */
export function addressOf({ open = [], ...rest }) {
  const fragment = new URLSearchParams();
  for (const [name, value] of Object.entries(rest)) {
    if (value !== null && value !== DEFAULT_DEPTH) fragment.set(name, String(value));
  }
  for (const fold of open) fragment.append("open", fold);
  return `#${fragment}`;
}

/** @param {GraphNode} node */
export function addressOfNode(node, column = WHOLE) {
  return addressOf({ node: node.id, column: column === WHOLE ? null : columnName(node, column) });
}
