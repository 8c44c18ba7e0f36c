// Unpacks the data that crates/graph/src/map writes. Every verdict in it was made there.

/** @typedef {"source" | "landing" | "model" | "app" | "reader"} Kind */
/** @typedef {"up" | "down"} Direction */

/**
 * @typedef {object} Connection
 * @property {string} id
 * @property {string} name
 * @property {string} service
 * @property {string} health
 * @property {boolean} trouble
 * @property {boolean} hasGap It may load tables that the map lacks.
 * @property {string} cause
 * @property {number | null} lastSync
 * @property {number[]} tables Its landing tables, and the source tables that land nowhere.
 * @property {number} loaded
 * @property {number} neverLoaded
 * @property {number | null} unused Null if a gap keeps it from being known.
 * @property {number} frozen
 * @property {number} models
 * @property {number[]} consumers The first few of the apps and readers that it feeds.
 * @property {number} consumerCount
 */

/**
 * The numbers in a node or an edge are mostly places in `texts` and `lists`. Times are seconds since 1970.
 * @typedef {object} Data
 * @property {number} takenAt
 * @property {number | null} days Null if the reads could not be read.
 * @property {string[]} gaps
 * @property {string[]} notes
 * @property {Connection[]} connections
 * @property {string[]} texts
 * @property {number[][]} lists
 * @property {PackedNode[]} nodes
 * @property {PackedEdge[]} edges
 */

/**
 * @typedef {[traits: number, place: number, name: number, columns: number,
 *   connection?: number, paidRows?: number]} PackedNode
 * @typedef {[skip: number, to: number, pairs: number, lastRead?: number, reads?: number, indirect?: number]} PackedEdge
 */

/**
 * @typedef {object} GraphNode
 * @property {string} id Made of names, so that a link also opens in a later map.
 * @property {Kind} kind
 * @property {string} type
 * @property {string} place
 * @property {string} name
 * @property {string[]} marks
 * @property {number[]} columns Places in `texts`.
 * @property {number[]} columnMarks A column, then its mark's place in `texts`, and so on.
 * @property {Connection | undefined} connection
 * @property {number | undefined} paidRows
 * @property {Edge[]} up
 * @property {Edge[]} down
 */

/**
 * @typedef {object} Edge
 * @property {GraphNode} up
 * @property {GraphNode} down
 * @property {number[]} pairs A column of `up`, then the column of `down` that it feeds, and so on.
 * @property {number | undefined} lastRead
 * @property {number | undefined} reads
 * @property {boolean} indirect The reads went through a model, or built one.
 */

/** Stands for a whole node where a column is expected. */
export const WHOLE = -1;
/** Ends a pair whose column may flow along the edge, for all that is known. */
export const BY_TABLE = -2;

/** @type {Data} */
export const data = JSON.parse(document.getElementById("data")?.textContent ?? "");

/** @type {Map<string, GraphNode>} */
export const nodesById = new Map();

export const nodes = data.nodes.map(unpackNode);

let edgeStart = 0;
for (const [skip, to, pairs, lastRead, reads, indirect] of data.edges) {
  edgeStart += skip;
  const edge = {
    up: nodes[edgeStart],
    down: nodes[to],
    pairs: data.lists[pairs],
    lastRead,
    reads,
    indirect: indirect === 1,
  };
  edge.up.down.push(edge);
  edge.down.up.push(edge);
}

/** @param {PackedNode} packed */
function unpackNode([traits, place, name, columns, connection, paidRows]) {
  const { texts, lists } = data;
  const [kind, type, marks, columnMarks] = lists[traits];
  const id = [texts[place], texts[name]].filter(Boolean).join(".");
  /** @type {GraphNode} */
  const node = {
    id,
    kind: /** @type {Kind} */ (texts[kind]),
    type: texts[type],
    place: texts[place],
    name: texts[name],
    marks: lists[marks].map((mark) => texts[mark]),
    columns: lists[columns],
    columnMarks: lists[columnMarks],
    connection: connection === undefined ? undefined : data.connections[connection],
    paidRows,
    up: [],
    down: [],
  };
  for (let twin = 2; nodesById.has(node.id); twin++) node.id = `${id}~${twin}`;
  nodesById.set(node.id, node);
  return node;
}

/**
 * @param {GraphNode} node
 * @param {number} column
 */
export function columnName(node, column) {
  return data.texts[node.columns[column]];
}

/**
 * @param {GraphNode} node
 * @param {number} column
 */
export function marksOfColumn({ columnMarks }, column) {
  return columnMarks.filter((_, at) => at % 2 === 1 && columnMarks[at - 1] === column).map((mark) => data.texts[mark]);
}

/**
 * What `column` leads to at the far end of `edge`: columns, `WHOLE`, `BY_TABLE` or nothing.
 * @param {Edge} edge
 * @param {Direction} direction
 * @param {number} column
 */
export function columnsAcross({ pairs }, direction, column) {
  if (column === WHOLE) return [BY_TABLE];
  const far = direction === "down" ? 1 : 0;
  const found = pairs.filter((_, at) => at % 2 === far && pairs[at ^ 1] === column);
  return found.length === 0 && direction === "up" && pairs.includes(BY_TABLE) ? [BY_TABLE] : found;
}

/**
 * The connections that load `node` or anything behind it, in the overview's order.
 * @param {GraphNode} node
 */
export function connectionsBehind(node) {
  const seen = new Set([node]);
  for (const each of seen) for (const edge of each.up) seen.add(edge.up);
  const found = new Set(Array.from(seen, (each) => each.connection));
  return data.connections.filter((connection) => found.has(connection));
}
