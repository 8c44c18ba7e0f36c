/** @import { Hit } from "./search.js" */
import { addressOfNode } from "./address.js";
import { html, required } from "./dom.js";
import { columnName, marksOfColumn, WHOLE } from "./graph.js";
import { badges, counted, figure, fullName, kindIcon, twoLines } from "./labels.js";
import { search } from "./search.js";

const MOST_HITS = 40;

/**
 * @param {Hit} hit
 * @param {number} index
 */
function hitOption({ node, column }, index) {
  const whole = column === WHOLE;
  return html(
    "a",
    { id: `hit-${index}`, role: "option", tabindex: "-1", href: addressOfNode(node, column) },
    kindIcon(node.kind),
    whole ? twoLines(node.name, node.place) : twoLines(columnName(node, column), fullName(node)),
    badges(whole ? node.marks : marksOfColumn(node, column)),
    html("span", { class: "type" }, whole ? node.type : "column"),
  );
}

export function startSearchBox() {
  const input = /** @type {HTMLInputElement} */ (required("#query"));
  const [results, list, status] = ["#results", "#hits", "#hit-count"].map(required);
  /** @type {HTMLElement[]} */
  let options = [];
  let active = 0;

  /** @param {boolean} open */
  const setOpen = (open) => {
    results.hidden = !open;
    input.setAttribute("aria-expanded", String(open));
    if (!open || options.length === 0) input.removeAttribute("aria-activedescendant");
  };
  /** @param {number} index */
  const activate = (index) => {
    if (options.length === 0) return;
    active = (index + options.length) % options.length;
    for (const option of options) option.setAttribute("aria-selected", String(option === options[active]));
    input.setAttribute("aria-activedescendant", options[active].id);
    options[active].scrollIntoView({ block: "nearest" });
  };
  const update = () => {
    const query = input.value.trim();
    const { hits, total } = query ? search(query, MOST_HITS) : { hits: [], total: 0 };
    options = hits.map(hitOption);
    list.replaceChildren(...options);
    if (total === 0) status.textContent = `Nothing matches “${query}”.`;
    else if (total === hits.length) status.textContent = counted(total, "result");
    else status.textContent = `The best ${hits.length} of ${figure(total)}. Add a word to narrow them.`;
    setOpen(query !== "");
    activate(0);
  };

  input.addEventListener("input", update);
  input.addEventListener("focus", update);
  input.addEventListener("blur", () => setOpen(false));
  input.addEventListener("keydown", (event) => {
    if (event.isComposing) return;
    if (event.key === "ArrowDown") activate(active + 1);
    else if (event.key === "ArrowUp") activate(active - 1);
    else if (event.key === "Enter") options[active]?.click();
    else if (event.key === "Escape") input.blur();
    else return;
    event.preventDefault();
  });
  // The box would otherwise lose the focus, and close the list, before the click arrives.
  results.addEventListener("mousedown", (event) => event.preventDefault());
  list.addEventListener("click", () => {
    input.value = "";
    input.blur();
  });
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === input) return;
    event.preventDefault();
    input.select();
    input.focus();
  });
}
