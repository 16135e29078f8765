// The first page: the servers, the map of hosts, what is pending and what has just happened.

import { activity } from "./activity.js";
import { servers } from "./cluster.js";
import { el, update } from "./dom.js";
import { count, naturally } from "./format.js";
import { HostMap, legend } from "./map.js";
import { card, progress, quiet, searchField, workloadLink } from "./parts.js";
import { hostsIn, keepFresh, resizes } from "./refresh.js";
import { href, remember } from "./route.js";
import { get } from "./server.js";
import { listen } from "./session.js";

/** Changed hosts are read by name while the names fit well within a selector. Beyond that the whole list is read. */
const MAX_NAMES_LENGTH = 4000;
const EVENTS_REDRAW_MS = 200;
const MAX_PENDING_SHOWN = 6;
const MAX_GROUP_CHOICES = 500;

/** @param {URLSearchParams} query @param {AbortSignal} until */
export function fleetPage(query, until) {
  const cluster = el("section", { class: "servers", "aria-label": "Servers" }, servers());
  const recent = el("div", {}, activity());
  let redraw = 0;
  listen({
    status() {
      update(cluster, ...servers());
      update(recent, activity());
    },
    history() {
      redraw ||= setTimeout(() => {
        redraw = 0;
        update(recent, activity());
      }, EVENTS_REDRAW_MS);
    },
  }, until);
  return [
    el("h1", { class: "unseen" }, "Fleet"),
    cluster,
    el("div", { class: "columns" }, hostsCard(query, until), el("aside", { class: "stack" }, pendingCard(until), card("Recent events", recent))),
  ];
}

/** @param {URLSearchParams} query @param {AbortSignal} until */
function hostsCard(query, until) {
  let selector = query.get("selector") ?? "", groupBy = query.get("group");
  /** @type {Map<string, Host>} */
  let hosts = new Map();
  /** @type {Set<string>} */
  let changed = new Set();
  let allChanged = false;

  const map = new HostMap(), choice = el("select"), key = el("div", { class: "legend" });
  const total = el("span", { class: "quiet" }), message = el("div", { role: "status" }, quiet("Loading…"));

  function draw() {
    const list = [...hosts.values()].sort((a, b) => naturally(a.name, b.name)), keys = labelKeys(list);
    const chosen = groupBy ?? keys.find((name) => /(^|[/.])zone$/.test(name)) ?? "";
    const choices = [...new Set(["", ...keys.slice(0, MAX_GROUP_CHOICES), chosen])];
    update(choice, ...choices.map((name) => el("option", { value: name }, name || "nothing")));
    choice.value = chosen;
    update(total, `${count(list.length, "host")} · ${count(list.reduce((sum, host) => sum + host.status.placements, 0), "placement")}`);
    update(message, list.length === 0 && (selector ? quiet("No host matches.") : quiet("No hosts yet. Start one's agent with ", el("code", {}, "berth agent"), ".")));
    update(key, ...(list.length > 0 ? legend(list) : []));
    map.show(list, chosen);
  }

  const reload = keepFresh({
    until,
    matters(revision) {
      if (!allChanged) for (const name of hostsIn(revision)) changed.add(name);
      allChanged ||= [...changed].join().length > MAX_NAMES_LENGTH || resizes(revision);
      return allChanged || changed.size > 0;
    },
    async read(gap) {
      // Selectors have no parentheses for grouping, so the user's selector cannot be combined with a list of names.
      const names = [...changed], whole = gap || allChanged || selector !== "";
      changed = new Set();
      allChanged = false;
      if (!whole && names.length === 0) return;
      /** @type {List<Host>} */
      const { items } = await get("hosts", { selector: whole ? selector : `berth/host in (${names})` }, until);
      if (whole) hosts = new Map();
      for (const name of names) hosts.delete(name);
      for (const host of items) hosts.set(host.name, host);
      draw();
    },
    refused: (problem) => update(message, el("p", { class: "error" }, problem.message)),
  });

  choice.addEventListener("change", () => {
    remember("group", (groupBy = choice.value));
    draw();
  });
  const filter = searchField("Selector", "role=web, zone in (a,b)", selector, (text) => {
    remember("selector", (selector = text) || null);
    reload();
  });
  return el("section", { class: "card" },
    el("div", { class: "heading" }, el("h2", {}, "Hosts"), total),
    el("div", { class: "controls" }, filter, el("label", {}, "Group by", choice)),
    message, key, map.element);
}

/** @param {Host[]} hosts */
function labelKeys(hosts) {
  const keys = new Set(hosts.flatMap((host) => Object.keys(host.labels)));
  const facts = new Set(hosts.flatMap((host) => Object.keys(host.status.facts)));
  return [...[...keys].sort(naturally), ...[...facts].sort(naturally)];
}

/** @param {AbortSignal} until */
function pendingCard(until) {
  const content = el("div");
  keepFresh({
    until,
    async read() {
      /** @type {List<Workload>} */
      const { items } = await get("workloads", { pending: "true" }, until);
      update(content,
        items.length === 0 ? quiet("Every replica is placed.")
          : el("ul", { class: "rows" }, items.slice(0, MAX_PENDING_SHOWN).map((workload) => el("li", {}, workloadLink(workload), progress(workload)))),
        items.length > MAX_PENDING_SHOWN && el("a", { href: href(["workloads"], { pending: "true" }) }, `All ${count(items.length)} workloads that wait`));
    },
  });
  return card("Pending", content);
}
