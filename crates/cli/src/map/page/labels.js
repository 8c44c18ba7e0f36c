// The words and shapes for what the data says. A state always has both, so colour is never its only sign.

/** @import { Connection, GraphNode, Kind } from "./graph.js" */
import { html, svg } from "./dom.js";
import { data } from "./graph.js";

const CIRCLE = "M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2z";
const CLOCK = `${CIRCLE}M8 5v3l2 1.5`;
const TRIANGLE = "M8 2.2 14.3 13.3H1.7zM8 6.7v2.5M8 11.2v.1";

/** @type {Record<Kind, string>} */
const KIND_SHAPES = {
  source: "M3 4c0-2.7 10-2.7 10 0S3 6.7 3 4v8c0 2.7 10 2.7 10 0V4M3 8c0 2.7 10 2.7 10 0",
  landing: "M2.5 3h11v10h-11zM2.5 6.5h11M6.5 6.5V13",
  model: "M8 2l6 3.2-6 3.2-6-3.2zM2 8.2l6 3.2 6-3.2M2 11l6 3.2 6-3.2",
  app: "M2 3h12v8.5H2zM5.5 14h5M5.5 9V7.5M8 9V5.5M10.5 9V7",
  reader: "M1.5 8C4.5 2.3 11.5 2.3 14.5 8c-3 5.7-10 5.7-13 0zM8 6.2a1.8 1.8 0 1 0 0 3.6 1.8 1.8 0 0 0 0-3.6z",
};

/** @type {Record<string, { tone: string, shape: string, meaning?: string }>} */
const STATES = {
  healthy: { tone: "good", shape: "M3 8.5l3.2 3.2L13 4.8" },
  broken: { tone: "bad", shape: TRIANGLE },
  late: { tone: "warning", shape: CLOCK },
  paused: { tone: "quiet", shape: "M5.5 3.5v9M10.5 3.5v9" },
  gap: { tone: "warning", shape: TRIANGLE },
  stale: { tone: "warning", shape: CLOCK, meaning: "Data behind it has stopped arriving on time." },
  frozen: {
    tone: "cold",
    shape: "M8 1.5v13M2.4 4.7l11.2 6.6M2.4 11.3l11.2-6.6",
    meaning: "It is still used, but Fivetran no longer loads it.",
  },
  unused: {
    tone: "quiet",
    shape: `${CIRCLE}M3.8 12.2l8.4-8.4`,
    meaning: `Nothing depends on it, and nobody read it in ${data.days} days.`,
  },
  "dead end": {
    tone: "quiet",
    shape: "M2 8h8M7 5l3 3-3 3M13.5 3v10",
    meaning: `It only feeds objects that nobody read in ${data.days} days.`,
  },
  new: { tone: "good", shape: "M8 3v10M3 8h10", meaning: "It is too young to be called unused." },
  "never loaded": { tone: "quiet", shape: CIRCLE, meaning: "Fivetran makes a table only when it has a row for it." },
  "not loaded": { tone: "quiet", shape: "M3.5 8h9", meaning: "Fivetran does not load it." },
  hashed: {
    tone: "private",
    shape: "M6.5 2.5l-1.5 11M11 2.5l-1.5 11M3 6h10.5M2.5 10H13",
    meaning: "Fivetran hashes its values before it loads them.",
  },
  blocked: { tone: "bad", shape: `${CIRCLE}M5 8h6`, meaning: "Fivetran does not load this column." },
};

/** @param {string} shape */
function icon(shape) {
  return svg("svg", { class: "icon", viewBox: "0 0 16 16", "aria-hidden": "true" }, svg("path", { d: shape }));
}

/** @param {Kind} kind */
export function kindIcon(kind) {
  return html("span", { class: `kind ${kind}` }, icon(KIND_SHAPES[kind]));
}

/** @param {string} state */
export function badge(state, text = state) {
  const { tone, shape, meaning } = STATES[state];
  return html("span", { class: `badge ${tone}`, title: meaning }, icon(shape), text);
}

/** @param {string[]} states */
export function badges(states) {
  return states.length > 0 && html("span", { class: "badges" }, ...states.map((state) => badge(state)));
}

/** @param {string} state */
export function meaningOf(state) {
  return STATES[state].meaning;
}

/**
 * A name, above a quieter line that says where it is.
 * @param {string} name
 * @param {string} detail
 */
export function twoLines(name, detail) {
  return html("span", { class: "lines" }, html("b", {}, name), detail && html("small", {}, detail));
}

/** @param {GraphNode} node */
export function fullName({ kind, place, name }) {
  if (kind === "reader" || kind === "app") return place ? `${name} (${place})` : name;
  return place ? `${place}.${name}` : name;
}

/** @param {number} value */
export function figure(value) {
  return value.toLocaleString("en");
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${figure(count)} ${noun}${count === 1 ? "" : "s"}`;
}

const TAKEN = new Date(data.takenAt * 1000);
const THIS_YEAR = new Intl.DateTimeFormat("en-GB", {
  day: "numeric",
  month: "short",
  hour: "2-digit",
  minute: "2-digit",
});
const OTHER_YEAR = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium" });

/**
 * Never "2 hours ago", since the file may be opened weeks later.
 * @param {number} seconds
 */
export function moment(seconds) {
  const date = new Date(seconds * 1000);
  return (date.getFullYear() === TAKEN.getFullYear() ? THIS_YEAR : OTHER_YEAR).format(date);
}

/** @param {Connection} connection */
export function lastSyncOf({ lastSync }) {
  return lastSync === null ? "No sync on record" : `Last sync ${moment(lastSync)}`;
}

export function whenTaken() {
  const time = TAKEN.toLocaleTimeString("en-GB", { hour: "2-digit", minute: "2-digit", timeZoneName: "short" });
  const days = Math.floor((Date.now() - TAKEN.getTime()) / 86_400_000);
  return `Data taken ${OTHER_YEAR.format(TAKEN)}, ${time}${days > 0 ? ` (${counted(days, "day")} ago)` : ""}`;
}
