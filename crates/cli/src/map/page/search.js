/** @import { GraphNode } from "./graph.js" */
import { data, nodes, WHOLE } from "./graph.js";

/** @typedef {{ node: GraphNode, column: number }} Hit */

const [NO_MATCH, INSIDE, PREFIX, EXACT] = [0, 1, 2, 3];
/** Each term takes a pass over every name, so a pasted page must not become thousands of terms. */
const MOST_TERMS = 8;

/** @type {string[] | undefined} */
let lowerCase;

/**
 * How well each of the data's texts matches. Most columns share their names, so each name is tried only once.
 * @param {string} term
 */
function matchesOf(term) {
  lowerCase ??= data.texts.map((text) => text.toLowerCase());
  return Uint8Array.from(lowerCase, (text) => {
    if (!text.includes(term)) return NO_MATCH;
    if (text === term) return EXACT;
    return text.startsWith(term) ? PREFIX : INSIDE;
  });
}

/**
 * Every term must be somewhere in a hit's full name, so "orders.amount" and "amount orders" find the same column.
 * @param {string} query
 * @param {number} limit
 */
export function search(query, limit) {
  const terms = query
    .toLowerCase()
    .split(/[\s."]+/)
    .filter(Boolean)
    .slice(0, MOST_TERMS)
    .map(matchesOf);
  /** @type {Hit[][]} */
  const byScore = [];
  let total = 0;
  /** @type {(node: GraphNode, column: number, score: number) => void} */
  const found = (node, column, score) => {
    total++;
    byScore[score] ??= [];
    if (byScore[score].length < limit) byScore[score].push({ node, column });
  };

  data.nodes.forEach(([, place, name], index) => {
    const node = nodes[index];
    const missing = terms.filter((term) => !term[name] && !term[place]);
    const ofName = terms.reduce((sum, term) => sum + term[name], 0);
    // A node comes before a column that matches as well.
    if (terms.length > 0 && missing.length === 0) found(node, WHOLE, 2 * ofName + 1);
    node.columns.forEach((text, column) => {
      let score = 0;
      for (const term of terms) score += term[text];
      if (score === 0 || !missing.every((term) => term[text])) return;
      found(node, column, 2 * terms.reduce((sum, term) => sum + (term[text] || term[name]), 0));
    });
  });
  return { hits: byScore.reverse().flat().slice(0, limit), total };
}
