// A small layered layout: a lane for each kind, a layer for each step within it, and few crossings.

/** @import { Kind } from "./graph.js" */
/** @import { Card, Lineage } from "./walk.js" */

/**
 * A card's place, or the place kept free where a long link passes a layer. `y` is its middle.
 * @typedef {{ card?: Card, layer: number, y: number, height: number, before: Slot[], after: Slot[] }} Slot
 */

/** @typedef {{ x: number, y: number, width: number, height: number }} Box */

/** @type {Kind[]} */
const LANES = ["source", "landing", "model", "app"];
const CARD_HEIGHT = 52;
const ROW_GAP = 20;
const LAYER_GAP = 44;
const MARGIN = 24;
const LANE_TITLE_HEIGHT = 44;
const SWEEPS = 4;

/** @param {Card} card */
function laneOf({ node }) {
  return node.kind === "reader" ? "app" : node.kind;
}

/** @param {Lineage} lineage */
function assignLayers({ cards, links }) {
  /** @type {Map<Card, Card[]>} */
  const parents = new Map(cards.map((card) => [card, []]));
  for (const { from, to } of links) if (laneOf(from) === laneOf(to)) parents.get(to)?.push(from);
  /** @type {Map<Card, number>} */
  const layerOf = new Map();
  /** @type {{ kind: Kind, first: number, last: number }[]} */
  const lanes = [];
  for (const kind of LANES) {
    const first = (lanes.at(-1)?.last ?? -1) + 1;
    /** @type {(card: Card) => number} */
    const layer = (card) => {
      const known = layerOf.get(card);
      if (known !== undefined) return known;
      // A cycle that comes back to this card finds this value, and ends there.
      layerOf.set(card, first - 1);
      const own = Math.max(first - 1, ...(parents.get(card) ?? []).map(layer)) + 1;
      layerOf.set(card, own);
      return own;
    };
    const used = cards.filter((card) => laneOf(card) === kind).map(layer);
    if (used.length > 0) lanes.push({ kind, first, last: Math.max(...used) });
  }
  return { layerOf, lanes };
}

/**
 * Puts each slot as near to its `y` as the others allow, by pooling neighbours that would overlap.
 * @param {Slot[]} layer
 */
function spread(layer) {
  /** @type {{ sum: number, count: number }[]} */
  const pools = [];
  let stacked = 0;
  const offsets = layer.map(({ y, height }) => {
    const offset = stacked + height / 2;
    stacked += height + ROW_GAP;
    let pool = { sum: y - offset, count: 1 };
    for (let last = pools.at(-1); last && last.sum / last.count > pool.sum / pool.count; last = pools.at(-1)) {
      pool = { sum: last.sum + pool.sum, count: last.count + pool.count };
      pools.pop();
    }
    pools.push(pool);
    return offset;
  });
  pools
    .flatMap(({ sum, count }) => Array(count).fill(sum / count))
    .forEach((shift, at) => {
      layer[at].y = shift + offsets[at];
    });
}

/**
 * @param {Slot[][]} layers
 * @param {"before" | "after"} side
 */
function alignWith(layers, side) {
  for (const layer of layers) {
    for (const slot of layer) {
      if (slot[side].length > 0) slot.y = slot[side].reduce((sum, { y }) => sum + y, 0) / slot[side].length;
    }
    // A fold goes below the cards that it continues.
    const lowest = Math.max(...layer.map(({ card, y }) => (card ? y : -Infinity)));
    for (const slot of layer) if (slot.card?.fold) slot.y = lowest + 1;
    layer.sort((a, b) => a.y - b.y);
    spread(layer);
  }
}

/**
 * @param {Lineage} lineage
 * @param {(card: Card) => number} widthOf
 */
export function layOut(lineage, widthOf) {
  const { layerOf, lanes } = assignLayers(lineage);
  /** @type {Slot[][]} */
  const layers = Array.from({ length: lanes[lanes.length - 1].last + 1 }, () => []);
  /** @type {(layer: number, card?: Card) => Slot} */
  const addSlot = (layer, card) => {
    const slot = { card, layer, y: 0, height: card ? CARD_HEIGHT : 0, before: [], after: [] };
    layers[layer].push(slot);
    return slot;
  };
  /** @type {(left: Slot, right: Slot) => void} */
  const join = (left, right) => {
    left.after.push(right);
    right.before.push(left);
  };

  // A card's long links share one trunk: its own slot, then one in each layer that they pass.
  const trunks = new Map(lineage.cards.map((card) => [card, [addSlot(layerOf.get(card) ?? 0, card)]]));
  const routes = lineage.links.map((link) => {
    const [trunk, [end]] = [trunks.get(link.from) ?? [], trunks.get(link.to) ?? []];
    const span = end.layer - trunk[0].layer;
    while (trunk.length < span) {
      trunk.push(addSlot(trunk[0].layer + trunk.length));
      join(trunk[trunk.length - 2], trunk[trunk.length - 1]);
    }
    if (span > 0) join(trunk[span - 1], end);
    return { link, slots: [...trunk.slice(0, Math.max(span, 1)), end] };
  });

  const focusLayer = layerOf.get(lineage.focus) ?? 0;
  layers.forEach(spread);
  for (let sweep = 0; sweep < SWEEPS; sweep++) {
    alignWith(layers, "before");
    alignWith([...layers].reverse(), "after");
  }
  alignWith(layers.slice(focusLayer + 1), "before");

  const slots = layers.flat();
  const top = slots.reduce((least, { y, height }) => Math.min(least, y - height / 2), Infinity);
  const bottom = slots.reduce((most, { y, height }) => Math.max(most, y + height / 2), -Infinity);
  const widths = layers.map((layer) => Math.max(0, ...layer.map(({ card }) => (card ? widthOf(card) : 0))));
  const lefts = [MARGIN];
  for (const width of widths) lefts.push(lefts[lefts.length - 1] + width + LAYER_GAP);
  /** @type {(slot: Slot) => Box} */
  const boxOf = ({ layer, y, height }) => ({
    x: lefts[layer],
    y: Math.round(y - top) + MARGIN + LANE_TITLE_HEIGHT,
    width: widths[layer],
    height,
  });

  return {
    width: lefts[layers.length] - LAYER_GAP + MARGIN,
    height: bottom - top + 2 * MARGIN + LANE_TITLE_HEIGHT,
    lanes: lanes.map(({ kind, first, last }) => ({
      kind,
      x: lefts[first],
      width: lefts[last + 1] - LAYER_GAP - lefts[first],
    })),
    cards: slots.flatMap((slot) => (slot.card ? [{ card: slot.card, box: boxOf(slot) }] : [])),
    links: routes.map(({ link, slots }) => ({ link, path: pathThrough(slots.map(boxOf)) })),
  };
}

/** @param {Box[]} boxes */
function pathThrough(boxes) {
  const hops = boxes.slice(1).map((to, at) => {
    const from = boxes[at];
    const start = from.x + from.width;
    const bend = to.x > start ? (to.x - start) / 2 : 2 * LAYER_GAP;
    // A link that runs backwards dips, so that it is not hidden behind its own cards.
    const dip = to.x > start ? 0 : 1.5 * CARD_HEIGHT;
    return `${at === 0 ? "M" : "L"}${start} ${from.y}C${start + bend} ${from.y + dip} ${to.x - bend} ${to.y + dip} ${to.x} ${to.y}`;
  });
  return hops.join("");
}
