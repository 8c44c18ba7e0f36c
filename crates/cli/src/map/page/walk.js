// Chooses what to draw around one node. Folding keeps that to a few dozen cards, however large the company is.

/** @import { View } from "./address.js" */
/** @import { Direction, GraphNode, Kind } from "./graph.js" */
import { BY_TABLE, columnsAcross, WHOLE } from "./graph.js";

/**
 * @typedef {object} Card
 * @property {GraphNode} node For a fold, the first of those that it hides.
 * @property {number} column
 * @property {{ name: string, hidden: Card[] }} [fold]
 * @property {Direction} [cut] The side on which the chosen depth leaves something out.
 */

/** @typedef {{ from: Card, to: Card, byTable: boolean }} Link */
/** @typedef {{ depth: number, hasMore: boolean }} Reach */
/** @typedef {{ focus: Card, cards: Card[], links: Link[], up: Reach, down: Reach }} Lineage */

const UNFOLDED = 6;
const OPENED_AT_ONCE = 30;
const BY_NAME = new Intl.Collator("en", { numeric: true });

/**
 * @param {Card} card
 * @param {Direction} direction
 * @param {boolean} followsColumn
 */
function stepsFrom({ node, column }, direction, followsColumn) {
  // The model that an indirect read concerns is drawn anyway, and a line from every table would bury it.
  const edges = node[direction].filter((edge) => !edge.indirect || node.kind === "reader");
  return edges.flatMap((edge) =>
    columnsAcross(edge, direction, column).map((far) => ({
      node: edge[direction],
      column: far === BY_TABLE ? WHOLE : far,
      byTable: followsColumn && far === BY_TABLE,
    })),
  );
}

/**
 * What is in trouble stays in sight, and then what leads further.
 * @param {Card[]} cards
 * @param {Direction} direction
 */
function mostTellingFirst(cards, direction) {
  /** @param {Card} card */
  const weight = ({ node, column }) =>
    8 * Number(node.marks.includes("frozen")) +
    4 * Number(node.marks.includes("stale")) +
    2 * Number(column !== WHOLE) +
    Number(node[direction].length > 0);
  return cards.sort((a, b) => weight(b) - weight(a) || BY_NAME.compare(a.node.name, b.node.name));
}

/**
 * @param {GraphNode} node
 * @param {number} column
 * @param {View} view
 * @returns {Lineage}
 */
export function lineageOf(node, column, view) {
  const followsColumn = column !== WHOLE;
  /** @type {Card} */
  const focus = { node, column };
  const cards = [focus];
  /** @type {Map<GraphNode, Map<number, Card>>} */
  const met = new Map([[node, new Map([[column, focus]])]]);
  /** @type {Map<Card, Card>} */
  const foldOf = new Map();
  /** @type {Link[]} */
  const steps = [];

  /**
   * Shows the first of `group` and folds the rest. Returns those that it shows.
   * @type {(group: Card[], direction: Direction, name: string) => Card[]}
   */
  const show = (group, direction, name) => {
    const room = UNFOLDED + OPENED_AT_ONCE * view.open.filter((open) => open === name).length;
    mostTellingFirst(group, direction);
    // A fold of one would take the room of the card that it hides.
    const hidden = group.length > room + 1 ? group.splice(room) : [];
    cards.push(...group);
    if (hidden.length > 0) {
      const fold = { node: hidden[0].node, column: WHOLE, fold: { name, hidden } };
      cards.push(fold);
      for (const card of hidden) foldOf.set(card, fold);
    }
    return group;
  };

  /** @type {(direction: Direction) => Reach} */
  const walk = (direction) => {
    // Readers share one column at whatever depth they are met, so they share one fold.
    /** @type {Card[]} */
    const readers = [];
    let [frontier, depth] = [[focus], 0];
    while (depth < view[direction] && frontier.length > 0) {
      /** @type {Map<Kind, Card[]>} */
      const groups = new Map();
      const stepsBefore = steps.length;
      for (const near of frontier) {
        for (const { byTable, ...next } of stepsFrom(near, direction, followsColumn)) {
          const columns = met.get(next.node) ?? new Map();
          const far = columns.get(next.column) ?? next;
          if (far === next) {
            const { kind } = next.node;
            met.set(next.node, columns.set(next.column, next));
            if (!groups.has(kind)) groups.set(kind, kind === "reader" ? readers : []);
            groups.get(kind)?.push(next);
          }
          steps.push(direction === "down" ? { from: near, to: far, byTable } : { from: far, to: near, byTable });
        }
      }
      if (steps.length > stepsBefore) depth++;
      groups.delete("reader");
      frontier = [...groups].flatMap(([kind, group]) => show(group, direction, `${direction}-${depth}-${kind}`));
    }
    show(readers, direction, "readers");
    const cut = frontier.filter((card) => stepsFrom(card, direction, followsColumn).length > 0);
    for (const card of cut) card.cut = direction;
    return { depth, hasMore: cut.length > 0 };
  };

  const [down, up] = [walk("down"), walk("up")];
  return { focus, cards, links: linksBetweenShown(steps, foldOf), up, down };
}

/**
 * @param {Link[]} steps
 * @param {Map<Card, Card>} foldOf
 */
function linksBetweenShown(steps, foldOf) {
  /** @type {Map<Card, Map<Card, Link>>} */
  const links = new Map();
  for (const step of steps) {
    const [from, to] = [foldOf.get(step.from) ?? step.from, foldOf.get(step.to) ?? step.to];
    const targets = links.get(from) ?? new Map();
    const byTable = step.byTable && (targets.get(to)?.byTable ?? true);
    if (from !== to) links.set(from, targets.set(to, { from, to, byTable }));
  }
  return [...links.values()].flatMap((targets) => [...targets.values()]);
}
