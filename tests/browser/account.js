// Describes an account as a snapshot of format 1, and has the real command draw its map.

import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join, resolve } from "node:path";

/** @typedef {Record<string, unknown>} Fields */
/** @typedef {Fields & { columns: Record<string, string>, feeds: Record<string, Fields> }} StoredObject */

const COMMAND = process.env.COMMAND || join(process.env.CARGO_TARGET_DIR || "target", "debug/fivetran-lineage");
const NOW = Date.now();

/** @param {number} hours */
export function ago(hours) {
  return new Date(NOW - hours * 3_600_000).toISOString();
}

export class Account {
  /** @type {Fields[]} */
  connections = [];
  /** @type {Fields[]} */
  tables = [];
  /** @type {Record<string, StoredObject>} */
  objects = {};
  /** @type {Record<string, { loaded_at?: string, reads: Fields[] }>} */
  activity = {};
  /** @type {Fields[]} */
  gaps = [];

  /**
   * Its tables land in `RAW.ID`.
   * @param {string} id
   * @param {Fields} fields
   */
  connect(id, fields = {}) {
    const health = { state: "healthy", last_sync: ago(1) };
    const schemas = [`RAW.${id.toUpperCase()}`];
    this.connections.push({ id, name: id, service: "postgres", health, target_schemas: schemas, ...fields });
  }

  /**
   * Returns the id of the landing table.
   * @param {string} connection
   * @param {string} name
   * @param {string[]} columnNames
   * @param {Fields & { handling?: Record<string, string> }} fields
   */
  load(connection, name, columnNames, { handling = {}, ...fields } = {}) {
    const stored = /^\w+$/.test(name) ? name.toUpperCase() : `"${name.replaceAll('"', '""')}"`;
    const target = `RAW.${connection.toUpperCase()}.${stored}`;
    const ways = new Map(Object.entries(handling));
    const columns = columnNames.toSorted().map((column) => ({
      name: column,
      handling: ways.get(column),
      target: ways.get(column) === "blocked" ? undefined : column.toUpperCase(),
    }));
    const table = { key: { schema: "public", table: name }, status: "loaded", target, listing: "complete", ...fields };
    this.tables.push({ connection, table, columns });
    this.create(
      target,
      columns.flatMap((column) => column.target ?? []),
    );
    this.activity[target].loaded_at = ago(table.status === "loaded" ? 1 : 500);
    return target;
  }

  /**
   * @param {string} id
   * @param {string[]} names
   * @param {Fields} fields
   */
  create(id, names, fields = {}) {
    const columns = Object.fromEntries(names.map((name) => [name, "TEXT"]));
    this.objects[id] = { kind: "TABLE", created_at: ago(9000), is_walked: true, columns, feeds: {}, ...fields };
    this.activity[id] = { reads: [] };
    return id;
  }

  /**
   * With no `columns`, the link is known only by table.
   * @param {string} source
   * @param {string} target
   * @param {Record<string, string[]>} [columns]
   */
  link(source, target, columns) {
    this.objects[source].feeds[target] = columns ? { columns, is_complete: true } : {};
  }

  /**
   * @param {string} id
   * @param {Fields} read
   */
  read(id, read) {
    this.activity[id].reads.push({ count: 40, days: 20, last_at: ago(5), ...read });
  }

  /**
   * Returns the path of the map.
   * @param {string} stem Where the snapshot and the map go, but for their extensions.
   * @param {string[]} flags
   */
  draw(stem, ...flags) {
    const history = { days: 90, first_record_at: ago(90 * 24) };
    writeFileSync(
      `${stem}.json`,
      JSON.stringify({ ...this, format: 1, taken_at: ago(0), history, notes: [], omitted: [] }),
    );
    const line = ["map", "--snapshot", `${stem}.json`, "--output", `${stem}.html`, ...flags];
    execFileSync(resolve(COMMAND), line, { env: {}, stdio: "pipe" });
    return `${stem}.html`;
  }
}
