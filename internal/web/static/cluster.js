// The servers, and the banners that say when they cannot do their work.

import { el } from "./dom.js";
import { count } from "./format.js";
import { badge } from "./parts.js";
import { Problem } from "./server.js";
import { session } from "./session.js";

/** @param {string} tone @param {string} title @param {...import("./dom.js").Child} text */
function banner(tone, title, ...text) {
  return el("p", { class: `banner ${tone}` }, el("strong", {}, title), " ", text);
}

export function banners() {
  const { status, failure } = session;
  if (failure instanceof Problem) return [banner("bad", "The server refuses to answer:", failure.message)];
  if (failure) return [banner("bad", "No server answers.", "What you see may be out of date. The page keeps trying.")];
  if (!status) return [];
  const voters = status.peers.filter((peer) => peer.voter);
  return [
    !status.quorum && banner("bad", "No quorum.",
      `${status.server} has no leader, and reaches ${voters.filter((peer) => peer.healthy).length} of ${count(voters.length, "voting server")}. `,
      "Nothing can be placed or moved, and what you see may be out of date."),
    status.brake && banner("warn", "The brake is on.",
      "Most hosts are silent, so none is marked lost and nothing moves off them. If they are really gone, run ", el("code", {}, "berth brake release"), "."),
  ];
}

/** Names the server that the page is reading from. */
export function source() {
  const { status, failure } = session, [unread] = session.unread.values();
  if (!status) return;
  if (unread && !failure) return el("span", { class: "source error" }, `Could not read from ${status.server}: ${unread.message}`);
  const live = session.live && status.quorum && !failure;
  return el("span", { class: `source ${live ? "live" : ""}` }, live ? "Live from " : "Last read from ", status.server);
}

export function servers() {
  const { status } = session;
  if (!status) return [];
  return [margin(status), ...status.peers.map(peerCard)];
}

/** @param {Status} status */
function margin(status) {
  const [tone, headline] = session.failure ? ["bad", "Out of reach"]
    : !status.quorum ? ["bad", "No quorum"]
    : status.canLose === 0 ? ["warn", "Can lose no server"]
    : ["good", `Can lose ${count(status.canLose, "server")}`];
  return el("div", { class: `card margin ${tone}` },
    el("strong", {}, headline),
    el("span", { class: "quiet" }, status.leader ? `${status.leader} leads` : "No leader", ` · term ${count(status.term)} · revision ${count(status.revision)}`));
}

/** @param {Peer} peer */
function peerCard(peer) {
  const lag = peer.lag ? `${count(peer.lag, "revision")} behind` : "no lag";
  return el("div", { class: `card peer ${peer.healthy ? "" : "bad"}`, "data-peer": peer.name, title: peer.version },
    el("span", { class: "badges" }, el("strong", {}, peer.name), badge(peer.role), !peer.voter && badge("", "no vote")),
    el("span", { class: "quiet" }, peer.address, (peer.healthy || peer.lag > 0) && ` · ${lag}`),
    peer.error && el("span", { class: "error" }, peer.error));
}
