// Picks the page that the address names, and keeps it fresh while it is in view.

import { load } from "./data.js";
import { h } from "./elements.js";
import { queriesPage } from "./queries.js";
import { tablePage } from "./table.js";
import { tablesPage } from "./tables.js";
import { tasksPage } from "./tasks.js";

const REFRESH_MILLISECONDS = 3000;
const pages = new Map(Object.entries({ tables: tablesPage, table: tablePage, tasks: tasksPage, queries: queriesPage }));

// A page has a title, its content, and a function that loads what it shows.
let page, timer;

async function refresh() {
  const shown = page;
  const started = performance.now();
  clearTimeout(timer);
  if (!document.hidden) await shown.refresh();
  if (shown !== page) return;
  // On a large lake, watching must not become the server's main work.
  clearTimeout(timer);
  timer = setTimeout(refresh, Math.max(REFRESH_MILLISECONDS, 10 * (performance.now() - started)));
}

function navigate() {
  const [name, query] = location.hash.slice(1).split("?");
  page = (pages.get(name) ?? tablesPage)(new URLSearchParams(query));
  document.title = `${page.title} · lakesql`;
  document.querySelector("main").replaceChildren(...page.content);
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.textContent === (page.section ?? page.title) ? "page" : null;
  }
  scrollTo(0, 0);
  refresh();
}

addEventListener("hashchange", navigate);
document.addEventListener("visibilitychange", refresh);
navigate();
load("user").then(([{ account }]) => {
  document.querySelector("#account").replaceChildren(h("a", { href: "login", title: "Log in as another user" }, account.replace(/@[^@]*$/, "")));
});
