// A workload's page: where its replicas are, why any are pending, and its moves.

import { sentence } from "./activity.js";
import { el, update } from "./dom.js";
import { count, pairs } from "./format.js";
import { badge, card, definitions, hostLink, literal, literals, placementState, progress, quiet, reasonList, searchField, table, time } from "./parts.js";
import { keepFresh } from "./refresh.js";
import { remember } from "./route.js";
import { get } from "./server.js";

/** @param {string} name @param {URLSearchParams} query @param {AbortSignal} until */
export function workloadPage(name, query, until) {
  const path = `workloads/${encodeURIComponent(name)}`;
  const state = el("span"), why = el("div"), records = el("div", { class: "stack" }), right = el("div", { class: "stack" });
  const title = el("bdi", {}, name), hosts = new HostByHost(query, () => reload());
  let waits = false, perHost = false;
  const reload = keepFresh({
    until,
    // Any change to any host may change why a replica does not fit.
    matters: (revision) => waits || hosts.element.open || Boolean(revision.events?.some(
      (event) => (perHost && event.host) || (event.workload?.name ?? event.placement?.workload) === name)),
    async read() {
      /** @type {[Workload, List<Move>]} */
      const [workload, history] = await Promise.all([get(path, {}, until), get(`${path}/history`, {}, until)]);
      waits = workload.status.pending > 0 || Boolean(workload.status.unreachable);
      perHost = Boolean(workload.perHost);
      update(title, workload.displayName ?? name);
      update(state, progress(workload));
      update(why, waits && reasonsCard(workload));
      update(records, replicasCard(workload), movesCard(history.items));
      update(right, specCard(workload));
      hosts.reveal(waits);
      if (hosts.element.open) hosts.show((/** @type {{hosts: Verdict[]}} */ (await get(`${path}/explain`, {}, until))).hosts);
    },
    refused(problem) {
      for (const part of [state, records, right]) update(part);
      update(why, el("p", { class: "card error" }, problem.message));
      hosts.element.hidden = true;
    },
  });
  return [
    el("div", { class: "heading" }, el("h1", {}, el("span", { class: "quiet" }, "Workload "), title), state),
    el("div", { class: "columns" }, el("div", { class: "stack" }, why, records, hosts.element), right),
  ];
}

/** How each host would treat one more replica. It is a pass over the fleet, so it is read only while open. */
class HostByHost {
  /** @type {Verdict[]} */
  #verdicts = [];
  #table = el("div");
  #filter;
  /** Whether the user has opened or closed the card. */
  #chosen;

  /** @param {URLSearchParams} query @param {() => void} opened */
  constructor(query, opened) {
    this.#filter = query.get("host") ?? "";
    this.#chosen = query.has("explain");
    const summary = el("summary", {}, el("h2", {}, "One more replica, host by host"));
    const search = searchField("Host", "part of a name", this.#filter, (text) => {
      this.#filter = text;
      remember("host", text || null);
      this.show(this.#verdicts);
    });
    this.element = el("details", { class: "card", hidden: "" }, summary, el("div", { class: "controls" }, search), this.#table);
    this.element.open = query.get("explain") === "true";
    summary.addEventListener("click", () => {
      this.#chosen = true;
      remember("explain", String(!this.element.open));
      opened();
    });
  }

  /** Shows the card, and opens it if it is needed and the user has not chosen. @param {boolean} needed */
  reveal(needed) {
    this.element.hidden = false;
    this.element.open ||= needed && !this.#chosen;
  }

  /** @param {Verdict[]} verdicts */
  show(verdicts) {
    // The hosts that come nearest to fitting say most about what to change.
    this.#verdicts = verdicts.sort((a, b) => (a.failures?.length ?? 0) - (b.failures?.length ?? 0));
    update(this.#table, table(["Host", "Verdict"], verdicts.filter(({ host }) => host.toLowerCase().includes(this.#filter.toLowerCase())),
      ({ host, fits, rank = 0, failures = [] }) => [hostLink(host), fits
        ? badge("fits", rank === 1 ? "would be chosen" : `fits, rank ${count(rank)}`)
        : el("div", {}, failures.map(({ code, message, displayMessage = message }) => el("div", {}, badge(code), " ", el("bdi", {}, displayMessage))))],
      "Type part of a name to find another."));
  }
}

/** @param {Workload} workload */
function reasonsCard({ status: { pending, unreachable = 0, reasons, holds } }) {
  const title = pending > 0 ? `Why ${count(pending, "replica")} ${pending === 1 ? "is" : "are"} pending` : `${count(unreachable, "replica")} on lost hosts`;
  return el("section", { class: "card warn" }, el("h2", {}, title),
    reasonList(reasons) || quiet(pending > 0 ? "There is no host yet, or room has only just appeared." : "A replica stays if it is per-host or pinned, while its moveAfter runs, and while no other host can take it."),
    holds && definitions([["It holds", literals(holds)]]));
}

/** @param {Workload} workload */
function replicasCard({ name, status: { placements = [] } }) {
  placements.sort((a, b) => a.replica - b.replica || a.id - b.id);
  return card("Replicas", table(["Replica", "Host", "State", "Id", "Since"], placements,
    (p) => [p.replica, hostLink(p.host), placementState(p), p.id, time(p.since)], `berth get placements --workload ${name} lists all.`));
}

/** @param {Move[]} moves */
function movesCard(moves) {
  return card("Moves", moves.length === 0 ? quiet("No replica has moved.") : el("ol", { class: "moves" }, moves.toReversed().map((move) => el("li", {},
    el("span", {}, sentence(move)),
    el("span", { class: "quiet" }, time(move.time), ` · ${move.actor}`),
    el("span", {}, badge(move.reason), " ", el("bdi", {}, move.message))))));
}

/** @param {Rule} rule */
function ruleInWords({ host, near, apart, spread, maxSkew = 1, minDomains, among, amongTolerated, orFirst, orUnlabelled, by, soft, weight = 1, ignoreCase }) {
  return el("div", {}, host ? "on " : near ? "near " : spread ? "spread with " : "apart from ", literal(host ?? near ?? apart ?? spread ?? ""), by && [" by ", literal(by)],
    spread && `, with a skew of at most ${maxSkew}`, Boolean(minDomains) && ` over at least ${count(minDomains ?? 0, "domain")}`,
    among && [" among ", literal(among)], amongTolerated && ", where its taints are tolerated",
    orFirst && ", or anywhere if it is the first", orUnlabelled && ", or on a host without that label",
    ignoreCase && ", in any case", soft && el("span", { class: "quiet" }, ` if possible, weight ${weight}`));
}

/** @param {Workload} w */
function specCard(w) {
  return card("As declared", definitions([
    ["API name", w.displayName && literal(w.name)],
    ["Fixed", w.fixed && "it never moves"], ["Found on", w.foundOn && hostLink(w.foundOn)],
    ["Replicas", w.perHost ? "one on each host" : count(w.replicas ?? 1)],
    ["On a drained host", w.stayOnDrain && "it stays"],
    ["Team", w.team], ["Group", w.group && `${w.group.name}, of ${count(w.group.size, "workload")}`],
    ["Labels", literals(pairs(w.labels))],
    ["Each needs", literals(pairs(w.resources))],
    ["Ports", literals(w.ports)], ["Automatic ports", literals(w.autoPorts)],
    ["Rules", w.rules && el("div", {}, w.rules.map(ruleInWords))],
    ["At most per", literals(pairs(w.maxPer))],
    ["Most skew", literals(pairs(w.maxSkew))],
    ["Tolerates", literals(w.tolerations)],
    ["Spread by", literals(w.spreadBy)],
    ["Strategy", w.strategy], ["Priority", w.priority], ["When full", w.whenFull],
    ["Move after", w.moveAfter], ["Handover", w.handover], ["Lease", w.ttl], ["Stack", w.stack],
  ]));
}
