// Events in words, and the list of the latest.

import { el } from "./dom.js";
import { condition, count } from "./format.js";
import { hostLink, quiet, replicaLink, time, workloadLink } from "./parts.js";
import { RECENT_REVISIONS, listen, session } from "./session.js";

/** @typedef {import("./dom.js").Child} Child */

const MAX_EVENTS_AN_ENTRY = 3;

/** Newest first. @type {{time: string, actor: string, events: Change[], more: number, news?: string}[]} */
let entries = [];
let cluster = "", leader = "";

/** @param {(typeof entries)[number]} entry */
function record(entry) {
  entries = [entry, ...entries].slice(0, RECENT_REVISIONS);
}

listen({
  history({ time, actor, events = [] }) {
    record({ time, actor, events: events.slice(0, MAX_EVENTS_AN_ENTRY), more: events.length - MAX_EVENTS_AN_ENTRY });
  },
  rewind() {
    entries = entries.filter((entry) => entry.news);
  },
  status() {
    const { status } = session;
    if (!status?.leader) return;
    if (status.cluster === cluster && status.leader !== leader) record({ time: new Date().toISOString(), actor: "", events: [], more: 0, news: `${status.leader} took over from ${leader} as leader` });
    ({ cluster, leader } = status);
  },
});

/** @param {Change} event @returns {Child[]} */
export function sentence({ type, reason, placement, from, host, workload, team, token }) {
  const verb = type.slice(type.indexOf("-") + 1);
  if (host && type === "host-changed" && reason === "held") {
    const { heldFor } = host.status;
    return heldFor ? [hostLink(host.name), " is held for ", workloadLink({ name: heldFor })] : [hostLink(host.name), " is no longer held"];
  }
  if (team) return ["team ", team.name, ` ${verb}`];
  if (host && type === "host-changed") return [hostLink(host.name), ` is ${condition(host)}`];
  if (workload && type === "workload-changed") return [workloadLink(workload), " changed"];
  if (!placement && !(host ?? workload ?? token)) return ["the cluster"]; // its message says what happened
  if (!placement) return [host ? "host " : workload ? "workload " : "token ", el("bdi", {}, workload?.displayName ?? (host ?? workload ?? token)?.name), ` ${verb}`];
  const replica = replicaLink(placement), at = hostLink(placement.host);
  if (from?.host === placement.host && type === "moved") return [replica, " replaced on ", at];
  if (from && type !== "placement-changed") return [replica, type === "moved" ? " moved from " : " is moving from ", hostLink(from.host), " to ", at];
  if (type === "placed") return [replica, " placed on ", at];
  if (type === "removed") return [replica, " removed from ", at];
  if (type === "stopped") return [replica, reason === "reported" ? " stopped on " : " is taken to have stopped on ", at];
  if (type === "run-ended") return [replica, reason === "done" ? " is done on " : " failed on ", at];
  return [replica, ` is ${(reason === "reported" && placement.health) || placement.state} on `, at];
}

/** @param {Change} event */
function cause({ placement, host, reason, message }) {
  if (host && reason === "held") return false; // the sentence says it all
  const text = (!placement && message) || (reason !== "requested" && reason);
  return text && el("span", { class: "quiet" }, " · ", el("bdi", {}, text));
}

export function activity() {
  if (entries.length === 0) return quiet("None to show yet.");
  return el("ol", { class: "activity" }, entries.map((entry) => el("li", {},
    el("div", { class: "quiet" }, time(entry.time), entry.actor && ` · ${entry.actor}`),
    entry.news && el("strong", {}, entry.news),
    entry.events.map((event) => el("div", { title: event.message ?? "" }, sentence(event), cause(event))),
    entry.more > 0 && el("div", { class: "quiet" }, `and ${count(entry.more)} more`))));
}
