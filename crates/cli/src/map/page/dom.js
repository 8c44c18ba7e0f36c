// Names are outside data. They reach the page only through here, as text nodes and attribute values.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Record<string, string | false | undefined>} Attributes */

/**
 * @template {Element} E
 * @param {E} target
 * @param {Attributes} attributes
 * @param {(Child | Child[])[]} children
 */
function fill(target, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "string") target.setAttribute(name, value);
  }
  for (const child of children.flat()) if (child) target.append(child);
  return target;
}

/**
 * @param {keyof HTMLElementTagNameMap} tag
 * @param {Attributes} attributes
 * @param {(Child | Child[])[]} children
 * @returns {HTMLElement}
 */
export function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/**
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Attributes} attributes
 * @param {(Child | Child[])[]} children
 * @returns {SVGElement}
 */
export function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** @param {string} selector */
export function required(selector) {
  const found = document.querySelector(selector);
  if (found instanceof HTMLElement) return found;
  throw new Error(`the page has no ${selector}`);
}

/**
 * A list that starts with one page of `items`, so that drawing it takes no longer when there are thousands.
 * @template T
 * @param {string} className
 * @param {T[]} items
 * @param {number} pageSize
 * @param {(item: T) => HTMLElement} draw
 */
export function pagedList(className, items, pageSize, draw) {
  const list = html("ul", { class: className });
  const more = html("button", { type: "button", class: "show-more" });
  /** @param {number} count */
  const extend = (count) => {
    const shown = list.childElementCount;
    list.append(...items.slice(shown, shown + count).map(draw));
    more.textContent = `Show more (${(items.length - list.childElementCount).toLocaleString("en")} left)`;
    more.hidden = list.childElementCount === items.length;
  };
  extend(pageSize);
  more.addEventListener("click", () => extend(Math.max(pageSize, list.childElementCount, 100)));
  return [list, more];
}
