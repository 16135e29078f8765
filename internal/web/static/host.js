// A host's page: its labels and who set each, its gates, its usage and its placements.

import { el, update } from "./dom.js";
import { inUnitOf, lookUp, naturally, percent, share } from "./format.js";
import { badge, card, definitions, literal, literals, placementState, quiet, reasonList, replicaLink, table, time, workloadLink } from "./parts.js";
import { hostsIn, keepFresh, resizes } from "./refresh.js";
import { get } from "./server.js";

/** @param {string} name @param {AbortSignal} until */
export function hostPage(name, until) {
  const state = el("span", { class: "badges" }), left = el("div", { class: "stack" }), right = el("div", { class: "stack" });
  let blocked = false;
  keepFresh({
    until,
    // A change to any other host may change what blocks a drain of this one.
    matters: (revision) => blocked || hostsIn(revision).includes(name) || resizes(revision),
    async read() {
      /** @type {[Host, List<Placement>]} */
      const [host, placements] = await Promise.all([get(`hosts/${encodeURIComponent(name)}`, {}, until), get("placements", { host: name }, until)]);
      blocked = Boolean(host.status.blockers?.length);
      update(state, badge(host.status.state), host.availability !== "active" && badge(host.availability),
        el("span", { class: "quiet" }, "since ", time(host.status.since), host.agentless && " · no agent is expected", host.stack && ` · stack ${host.stack}`));
      update(left, blockersCard(host), placementsCard(name, [...placements.items, ...(placements.waiting ?? []), ...(placements.stopping ?? [])]), labelsCard(host));
      update(right, usageCard(host), gatesCard(host), overriddenCard(host));
    },
    refused(problem) {
      update(state);
      update(left, el("p", { class: "card error" }, problem.message));
      update(right);
    },
  });
  return [el("div", { class: "heading" }, el("h1", {}, el("span", { class: "quiet" }, "Host "), name), state), el("div", { class: "columns" }, left, right)];
}

/** Says who set a field, given the operator's side of it. @param {object | string | undefined} declared */
function setter(declared) {
  return declared === undefined ? "the agent" : "the operator";
}

/** @param {Host} host */
function labelsCard({ labels, removeLabels = [], status }) {
  /** @type {[string, string | null, string][]} */
  const rows = Object.entries(labels).map(([key, value]) =>
    [key, value, lookUp(status.edits, key) !== undefined ? "the operator, as an edit" : lookUp(status.declared.labels, key) !== undefined ? "the operator, as declared" : "the agent"]);
  for (const [key, value] of Object.entries(status.edits ?? {})) if (value === null) rows.push([key, null, "the operator, as an edit"]);
  for (const key of removeLabels) if (lookUp(status.edits, key) === undefined) rows.push([key, null, "the operator, as declared"]);
  rows.sort(([a], [b]) => naturally(a, b));
  for (const [key, value] of Object.entries(status.facts)) rows.push([key, value, key === "berth/host" ? "Berth, as a fact" : "the agent, as a fact"]);
  return card("Labels", table(["Key", "Value", "Set by"], rows,
    ([key, value, by]) => [literal(key), value ? literal(value) : el("span", { class: "quiet" }, value === null ? "removed" : "empty"), by], "berth describe shows all."));
}

/** @param {Host} host */
function gatesCard({ requireAny, taints, merge, availability, status }) {
  const gate = (/** @type {string[] | undefined} */ values, /** @type {string[] | undefined} */ declared) =>
    Boolean(values?.length) && el("span", {}, literals(values), el("span", { class: "quiet" }, ` set by ${setter(declared)}`));
  if (!requireAny?.length && !taints?.length && availability === "active" && !status.heldFor) return card("Gates", quiet("None: it admits any workload."));
  return card("Gates", definitions([
    ["Admits only", gate(requireAny, status.declared.requireAny)],
    ["Taints", merge && taints?.length ? el("div", {}, taints.map((taint) => el("div", {}, gate([taint], status.declared.taints?.includes(taint) ? [taint] : undefined))))
      : gate(taints, status.declared.taints)],
    ["Availability", availability !== "active" && (availability === "draining" ? "Draining: its work moves off" : "Cordoned: it takes no new work")],
    ["Held for", status.heldFor && el("span", {}, workloadLink({ name: status.heldFor }), ": until that is placed, it takes no new work of lower priority")],
  ]));
}

/** @param {Host} host */
function usageCard(host) {
  const resources = Object.entries(host.resources ?? {});
  return card("Usage", resources.length === 0 && quiet("It has no resources."), resources.map(([name, capacity]) => el("label", { class: "usage" },
    el("span", {}, literal(name)),
    el("span", { class: "quiet" }, `${inUnitOf(lookUp(host.status.used, name), capacity)} of ${capacity} · ${percent(share(host, name))}`),
    el("progress", { value: String(share(host, name)) }))));
}

/** @param {Host} host */
function overriddenCard({ status }) {
  return status.overridden.length > 0 && card("Reported, and not in force", el("ul", { class: "rows" }, status.overridden.map((text) => el("li", {}, el("bdi", {}, text)))));
}

/** @param {Host} host */
function blockersCard({ status: { blockers = [] } }) {
  return blockers.length > 0 && card("What holds up the drain",
    table(["Replica", "Why it is still here"], blockers, (blocker) => [replicaLink(blocker), el("div", {}, el("bdi", {}, blocker.displayMessage ?? blocker.message), reasonList(blocker.reasons))]));
}

/** @param {string} name @param {Placement[]} placements */
function placementsCard(name, placements) {
  placements.sort((a, b) => naturally(a.displayName ?? a.workload, b.displayName ?? b.workload) || a.replica - b.replica);
  return card("Placements", table(["Replica", "State", "Id", "Ports", "Since"], placements,
    (p) => [replicaLink(p), placementState(p), p.id, literals(p.ports), time(p.since)], `berth get placements --host ${name} lists all.`));
}
