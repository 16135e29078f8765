// The pieces that the pages are made of.

import { el } from "./dom.js";
import { count } from "./format.js";
import { href } from "./route.js";

/** @typedef {import("./dom.js").Child} Child */

const MAX_ROWS = 200;

/** @type {Record<string, string>} */
const TONES = {
  ready: "good", active: "good", placed: "good", fits: "good", leader: "accent", starting: "accent",
  suspect: "warn", pending: "warn", candidate: "warn", forming: "warn", waiting: "warn", stopping: "warn", unready: "warn",
  done: "good", lost: "bad", unreachable: "bad",
};

/** @param {string} state @param {string} [text] */
export function badge(state, text = state) {
  return el("span", { class: `badge ${TONES[state] ?? ""}` }, text);
}

/** Users' text, set apart so that its writing direction cannot reorder its neighbours. @param {string} text */
export function literal(text) {
  return el("bdi", { class: "literal" }, text);
}

/** @param {string[] | undefined} texts */
export function literals(texts) {
  return Boolean(texts?.length) && el("span", { class: "literals" }, texts?.map(literal));
}

/** @param {...Child} text */
export function quiet(...text) {
  return el("p", { class: "quiet" }, text);
}

/** @param {string} title @param {...(Child | Child[])} content */
export function card(title, ...content) {
  return el("section", { class: "card" }, el("h2", {}, title), ...content);
}

/** @param {string} name */
export function hostLink(name) {
  return el("a", { href: href(["hosts", name]) }, name);
}

/** @param {{name: string, displayName?: string}} workload @param {number} [replica] */
export function workloadLink({ name, displayName = name }, replica) {
  return el("a", { href: href(["workloads", name]) }, el("bdi", {}, displayName), replica !== undefined && `/${replica}`);
}

/** @param {{workload: string, displayName?: string, replica: number}} placement */
export function replicaLink({ workload, displayName, replica }) {
  return workloadLink({ name: workload, displayName }, replica);
}

/** @param {Workload} workload */
export function progress({ status }) {
  const { rollout } = status;
  return el("span", { class: "badges" },
    badge(status.placed ? "placed" : "", `${count(status.placed)} placed`),
    status.pending > 0 && badge("pending", `${count(status.pending)} pending`),
    !!status.unreachable && badge("unreachable", `${count(status.unreachable)} unreachable`),
    !!status.done && badge("done", `${count(status.done)} done`),
    !!status.failed && badge("lost", `${count(status.failed)} failed`),
    !!rollout && rollout.state !== "complete" && badge("pending", `rollout: ${rollout.state}`));
}

/** @param {Placement} placement */
export function placementState({ state, health }) {
  return el("span", { class: "badges" }, badge(state), health === "unready" && state !== "stopping" && badge(health));
}

/** @param {Reason[]} reasons */
export function reasonList(reasons = []) {
  return reasons.length > 0 && el("ul", { class: "reasons" }, reasons.map(({ code, message, displayMessage = message }) => el("li", {}, badge(code), " ", el("bdi", {}, displayMessage))));
}

/** @param {string} instant */
export function time(instant) {
  const date = new Date(instant);
  const today = date.toDateString() === new Date().toDateString();
  return el("time", { datetime: instant, title: instant }, date.toLocaleString([], { dateStyle: today ? undefined : "medium", timeStyle: "medium", hourCycle: "h23" }));
}

/**
 * @template T
 * @param {string[]} headings
 * @param {T[]} items
 * @param {(item: T) => Child[]} cells
 * @param {string} rest says where the rows beyond MAX_ROWS are
 */
export function table(headings, items, cells, rest = "") {
  if (items.length === 0) return quiet("None.");
  return el("div", { class: "scroll" },
    el("table", {},
      el("thead", {}, el("tr", {}, headings.map((heading) => el("th", { scope: "col" }, heading)))),
      el("tbody", {}, items.slice(0, MAX_ROWS).map((item) => el("tr", {}, cells(item).map((cell) => el("td", {}, cell)))))),
    items.length > MAX_ROWS && quiet(`The first ${MAX_ROWS} of ${count(items.length)}. ${rest}`));
}

/** Leaves out the terms that have no value. @param {[string, Child][]} entries */
export function definitions(entries) {
  return el("dl", {}, entries.filter(([, value]) => value).flatMap(([term, value]) => [el("dt", {}, term), el("dd", {}, value)]));
}

/**
 * A field that reports its text once typing pauses.
 * @param {string} label @param {string} example @param {string} value @param {(value: string) => void} changed
 */
export function searchField(label, example, value, changed) {
  const input = el("input", { type: "search", placeholder: example, value, spellcheck: "false", autocapitalize: "off", autocomplete: "off" });
  let pause = 0;
  input.addEventListener("input", () => {
    clearTimeout(pause);
    pause = setTimeout(() => input.isConnected && changed(input.value.trim()), 250);
  });
  return el("label", { class: "search" }, label, input);
}
