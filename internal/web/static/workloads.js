// The list of workloads, with those that wait first.

import { el, update } from "./dom.js";
import { count, pairs } from "./format.js";
import { literals, progress, quiet, searchField, table, workloadLink } from "./parts.js";
import { keepFresh } from "./refresh.js";
import { remember } from "./route.js";
import { get } from "./server.js";

/** @param {URLSearchParams} query @param {AbortSignal} until */
export function workloadsPage(query, until) {
  let selector = query.get("selector") ?? "";
  const pending = el("input", { type: "checkbox" }), total = el("span", { class: "quiet" });
  const message = el("div", { role: "status" }, quiet("Loading…")), content = el("div");
  pending.checked = query.get("pending") === "true";
  const reload = keepFresh({
    until,
    async read() {
      /** @type {List<Workload>} */
      const { items } = await get("workloads", { selector, pending: String(pending.checked) }, until);
      const waits = (/** @type {Workload} */ { status }) => Number(status.pending > 0 || Boolean(status.unreachable));
      update(total, count(items.length));
      update(message);
      update(content, table(["Name", "Replicas", "Each needs", "Labels", "Stack"], items.sort((a, b) => waits(b) - waits(a)),
        (w) => [workloadLink(w), progress(w), literals(pairs(w.resources)), literals(pairs(w.labels)), w.stack],
        "Narrow the list with a selector, such as berth/workload=NAME."));
    },
    refused: (problem) => update(message, el("p", { class: "error" }, problem.message)),
  });
  pending.addEventListener("change", () => {
    remember("pending", pending.checked ? "true" : null);
    reload();
  });
  const filter = searchField("Selector", "app=web || berth/workload=db", selector, (text) => {
    remember("selector", (selector = text) || null);
    reload();
  });
  return [
    el("div", { class: "heading" }, el("h1", {}, "Workloads"), total),
    el("section", { class: "card" }, el("div", { class: "controls" }, filter, el("label", {}, pending, "Pending only")), message, content),
  ];
}
