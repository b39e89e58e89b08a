// The tables, with those in the worst health first.

import { bytes, count, load, percent } from "./data.js";
import { badge, card, empty, figures, grid, h, health, live, muted, tableLink, toolbar } from "./elements.js";

const LIMIT = 200;

const columns = [
  ["Health", (table) => health(table.health), "tight"],
  ["Table", (table) => [
    tableLink(table),
    table.format && table.format !== "iceberg" && badge(table.format),
    table.error ? h("div.note.bad", null, table.error) : table.findings && h("div.note.sentence", null, table.findings),
  ]],
  ["Size", (table) => bytes(table.size_in_bytes), "number"],
  ["Files", (table) => count(table.data_files), "number"],
  ["Deleted", (table) => percent(table.delete_ratio), "number"],
  ["Snapshots", (table) => count(table.snapshots), "number"],
  ["Autopilot", (table) => (table.mode ? badge(table.mode) : muted("not seen yet")), "tight"],
];

export function tablesPage(parameters) {
  // The catalog's own list adds the tables that the autopilot hasn't seen, or all if it is off. It is read once for each search.
  let listed = {};
  async function loadTables() {
    const rated = await load("tables", parameters);
    if (rated.length >= LIMIT) return rated;
    if (listed.search !== String(parameters)) listed = { search: String(parameters), names: await load("names", parameters) };
    const key = (table) => JSON.stringify([table.db, table.table_name]);
    const known = new Set(rated.map(key));
    return [...rated, ...listed.names.filter((table) => !known.has(key(table)))].slice(0, LIMIT);
  }
  const summary = live(() => load("summary"), ([all]) => Number(all.tables) > 0 && figures([
    ["Known tables", count(all.tables)], ["Need work", count(all.ailing ?? 0)], ["Size", bytes(all.size_in_bytes)], ["Data files", count(all.data_files)],
    ["Open tasks", count(all.open_tasks)], ["Done in 24 hours", count(all.recent_tasks)],
  ]));
  const list = live(loadTables, (tables) => {
    if (tables.length === 0) return empty(parameters.get("search") ? "No table has such a name." : "There are no tables that you may see.");
    return [grid(columns, tables), tables.length === LIMIT && empty(`These are the first ${LIMIT}. Search to find others.`)];
  });
  return {
    title: "Tables",
    content: [toolbar("Tables", parameters, list.refresh), summary.element, card(null, list.element)],
    refresh: () => Promise.all([summary.refresh(), list.refresh()]),
  };
}
