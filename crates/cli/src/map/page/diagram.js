/** @import { View } from "./address.js" */
/** @import { Direction, Kind } from "./graph.js" */
/** @import { Card, Lineage, Reach } from "./walk.js" */
import { addressOf, addressOfNode } from "./address.js";
import { html, svg } from "./dom.js";
import { columnName, marksOfColumn, WHOLE } from "./graph.js";
import { badge, badges, figure, fullName, kindIcon, twoLines } from "./labels.js";
import { layOut } from "./layout.js";

/** @type {Partial<Record<Kind, string>>} */
const LANE_TITLES = { source: "Source", landing: "Landing table", model: "Models", app: "Apps and readers" };
const [NARROWEST_CARD, WIDEST_CARD] = [132, 264];
/** The icon and the padding beside a card's text. */
const CARD_TRIM = 58;
/** A diagram shrinks to fit its frame, but unless asked to, not so far that its text is hard to read. */
const SMALLEST_SCALE = 0.78;
const RULER = document.createElement("canvas").getContext("2d");
const FONT_FAMILY = getComputedStyle(document.body).fontFamily;

/**
 * @param {Card} card
 * @returns {[name: string, detail: string]}
 */
function textOf({ node, column, fold }) {
  if (fold) return [`${figure(fold.hidden.length)} more`, "Show them"];
  if (column === WHOLE) return [node.name, node.place || node.type];
  return [columnName(node, column), node.name];
}

/** @param {Card} card */
function widthOfCard(card) {
  if (!RULER) return WIDEST_CARD;
  const [name, detail] = textOf(card);
  RULER.font = `600 13px ${FONT_FAMILY}`;
  const ofName = RULER.measureText(name).width;
  RULER.font = `11px ${FONT_FAMILY}`;
  const text = Math.max(ofName, RULER.measureText(detail).width);
  return Math.min(WIDEST_CARD, Math.max(NARROWEST_CARD, Math.ceil(text) + CARD_TRIM));
}

/** @param {Card} card */
function marksOfCard({ node, column }) {
  return [...marksOfColumn(node, column), ...node.marks];
}

/**
 * A fold says what trouble it hides.
 * @param {Card[]} hidden
 */
function foldBadges(hidden) {
  const marks = hidden.flatMap(marksOfCard);
  const counts = ["frozen", "stale"].map((mark) => ({ mark, count: marks.filter((each) => each === mark).length }));
  const shown = counts.filter(({ count }) => count > 0);
  return html("span", { class: "badges" }, ...shown.map(({ mark, count }) => badge(mark, `${figure(count)} ${mark}`)));
}

/**
 * @param {Card} card
 * @param {Lineage} lineage
 * @param {View} view
 */
function drawCard(card, { focus }, view) {
  const { node, column, fold, cut } = card;
  const content = [kindIcon(node.kind), twoLines(...textOf(card))];
  if (fold) {
    const href = addressOf({ ...view, open: [...view.open, fold.name] });
    return html("a", { class: "card fold", href, "data-control": fold.name }, content, foldBadges(fold.hidden));
  }
  const attributes = {
    class: cut ? `card cut-${cut}` : "card",
    href: addressOfNode(node, column),
    title: `${fullName(node)}${column === WHOLE ? "" : `.${columnName(node, column)}`} (${node.type})`,
    "aria-current": card === focus && "true",
  };
  return html("a", attributes, content, badges(marksOfCard(card)));
}

/**
 * @param {HTMLElement} target
 * @param {Record<string, number>} pixels
 */
function position(target, pixels) {
  for (const [name, value] of Object.entries(pixels)) target.style.setProperty(name, `${value}px`);
  return target;
}

/**
 * @param {Lineage} lineage
 * @param {View} view
 */
function drawCanvas(lineage, view) {
  const layout = layOut(lineage, widthOfCard);
  const paths = layout.links.map(({ link, path }) => ({
    link,
    line: svg("path", { class: link.byTable ? "link by-table" : "link", d: path }),
  }));
  const cards = layout.cards.map(({ card, box }) => {
    const drawn = drawCard(card, lineage, view);
    /** @param {boolean} on */
    const trace = (on) => {
      for (const { link, line } of paths)
        line.classList.toggle("traced", on && (link.from === card || link.to === card));
    };
    for (const name of ["pointerenter", "focus"]) drawn.addEventListener(name, () => trace(true));
    for (const name of ["pointerleave", "blur"]) drawn.addEventListener(name, () => trace(false));
    return position(drawn, { left: box.x, top: box.y - box.height / 2, width: box.width, height: box.height });
  });
  const titles = layout.lanes.map(({ kind, x, width }) =>
    position(html("span", { class: `lane ${kind}` }, html("span", {}, LANE_TITLES[kind])), { left: x, width }),
  );
  const lines = svg("svg", { class: "links", "aria-hidden": "true" }, ...paths.map(({ line }) => line));
  return position(html("div", { class: "canvas" }, lines, titles, cards), {
    width: layout.width,
    height: layout.height,
  });
}

/**
 * @param {Direction} direction
 * @param {Reach} reach
 * @param {View} view
 */
function depthControl(direction, { depth, hasMore }, view) {
  const name = `${direction}stream`;
  /** @type {(sign: string, label: string, to: number, enabled: boolean) => HTMLElement} */
  const step = (sign, label, to, enabled) => {
    const attributes = {
      type: "button",
      "aria-label": label,
      "aria-disabled": String(!enabled),
      "data-control": label,
    };
    const button = html("button", attributes, sign);
    if (enabled) button.addEventListener("click", () => location.assign(addressOf({ ...view, [direction]: to })));
    return button;
  };
  return html(
    "div",
    { class: "depth", role: "group", "aria-label": `Steps ${name}` },
    html("span", {}, name),
    step("−", `Less ${name}`, depth - 1, depth > 0),
    html("output", {}, String(depth)),
    step("+", `More ${name}`, depth + 1, hasMore),
  );
}

/** @param {HTMLElement} frame */
function panByDragging(frame) {
  frame.addEventListener("pointerdown", (event) => {
    const onCard = event.target instanceof Element && event.target.closest("a");
    if (event.pointerType === "mouse" && !onCard) frame.setPointerCapture(event.pointerId);
  });
  frame.addEventListener("pointermove", ({ pointerId, pointerType, movementX, movementY }) => {
    if (pointerType === "mouse" && frame.hasPointerCapture(pointerId)) frame.scrollBy(-movementX, -movementY);
  });
}

/**
 * @param {Lineage} lineage
 * @param {View} view
 */
export function drawDiagram(lineage, view) {
  const frame = html("div", { class: "frame" }, drawCanvas(lineage, view));
  panByDragging(frame);
  const fit = html("button", { type: "button", class: "button fit", "aria-pressed": "false" }, "Fit");
  fit.addEventListener("click", () => {
    fit.setAttribute("aria-pressed", String(fit.getAttribute("aria-pressed") === "false"));
    fitDiagram();
  });
  const legend = html(
    "p",
    { class: "legend" },
    html("span", {}, "Known by column"),
    html("span", { class: "by-table" }, "Known only by table"),
  );
  return html(
    "section",
    { class: "diagram", "aria-label": "Lineage" },
    html(
      "div",
      { class: "toolbar" },
      depthControl("up", lineage.up, view),
      depthControl("down", lineage.down, view),
      fit,
      view.open.length > 0 && html("a", { class: "button", href: addressOf({ ...view, open: [] }) }, "Fold again"),
      lineage.focus.column !== WHOLE && legend,
    ),
    frame,
  );
}

/** Fits the diagram, if the page has one, and brings the chosen card into sight. */
export function fitDiagram() {
  const [frame, canvas, chosen] = [".frame", ".canvas", ".card[aria-current]"].map((it) => document.querySelector(it));
  if (!frame || !(canvas instanceof HTMLElement) || !chosen) return;
  const across = frame.clientWidth / Number.parseFloat(canvas.style.width);
  const down = frame.clientHeight / Number.parseFloat(canvas.style.height);
  const showsAll = document.querySelector('.fit[aria-pressed="true"]');
  canvas.style.zoom = String(Math.min(1, showsAll ? Math.min(across, down) : Math.max(SMALLEST_SCALE, across)));
  const [outer, inner] = [frame.getBoundingClientRect(), chosen.getBoundingClientRect()];
  frame.scrollBy(
    inner.x + inner.width / 2 - (outer.x + outer.width / 2),
    inner.y + inner.height / 2 - (outer.y + outer.height / 2),
  );
}
