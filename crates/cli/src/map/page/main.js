/** @import { View } from "./address.js" */
import { currentView } from "./address.js";
import { drawConnection } from "./connection.js";
import { drawDiagram, fitDiagram } from "./diagram.js";
import { html, required } from "./dom.js";
import { data, nodesById, WHOLE } from "./graph.js";
import { badge, counted, whenTaken } from "./labels.js";
import { drawOverview, emptyState } from "./overview.js";
import { drawPanel } from "./panel.js";
import { startSearchBox } from "./search_box.js";
import { lineageOf } from "./walk.js";

/** @param {string} name */
function notInMap(name) {
  return html("div", { class: "page" }, emptyState("Not in this map", `The link names “${name}”. Try the search.`));
}

/** @param {View} view */
function drawView(view) {
  if (view.node !== null) {
    const node = nodesById.get(view.node);
    if (!node) return notInMap(view.node);
    const column = node.columns.findIndex((text) => data.texts[text] === view.column);
    if (view.column !== null && column === WHOLE) return notInMap(`${view.node}.${view.column}`);
    return html(
      "div",
      { class: "explorer" },
      drawDiagram(lineageOf(node, column, view), view),
      drawPanel(node, column),
    );
  }
  if (view.connection === null) return drawOverview();
  const connection = data.connections.find(({ id }) => id === view.connection);
  return connection ? drawConnection(connection) : notInMap(view.connection);
}

/** @param {View} [previous] */
function render(previous) {
  const view = currentView();
  const sameNode = view.node !== null && view.node === previous?.node;
  const control = document.activeElement?.getAttribute("data-control");
  const panelScroll = document.querySelector(".panel")?.scrollTop ?? 0;
  const frame = document.querySelector(".frame");
  const frameScroll = { left: frame?.scrollLeft, top: frame?.scrollTop };

  required("main").replaceChildren(drawView(view));
  document.title = `${required("h1").textContent} · Lineage map`;
  fitDiagram();
  if (!previous) return view;

  // Whoever opens a fold or walks through the columns keeps their place, and the keyboard's.
  if (sameNode) document.querySelector(".panel")?.scrollTo(0, panelScroll);
  if (sameNode && view.open.length > previous.open.length) required(".frame").scrollTo(frameScroll);
  const same = sameNode && control ? document.querySelector(`[data-control="${CSS.escape(control)}"]`) : null;
  (same instanceof HTMLElement ? same : required("h1")).focus({ preventScroll: true });
  scrollTo(0, 0);
  return view;
}

const gapCount = data.gaps.length;
if (gapCount > 0) required("#taken").append(html("a", { href: "#" }, badge("gap", counted(gapCount, "gap"))));
required("#taken").append(html("span", {}, whenTaken()));
startSearchBox();
let shownView = render();
addEventListener("hashchange", () => {
  shownView = render(shownView);
});
addEventListener("resize", fitDiagram);
