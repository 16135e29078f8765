// Puts the page together: its frame, the token prompt, and whichever view the address names.

import { banners, source } from "./cluster.js";
import { el, find, update } from "./dom.js";
import { fleetPage } from "./fleet.js";
import { hostPage } from "./host.js";
import { currentRoute, restoreScroll } from "./route.js";
import { forgetToken, hasToken, setToken } from "./server.js";
import { keepUp, listen, poll, refusesToken, session } from "./session.js";
import { setUpThemeButton } from "./theme.js";
import { workloadPage } from "./workload.js";
import { workloadsPage } from "./workloads.js";

const main = find("main"), signIn = find("#sign-in"), token = /** @type {HTMLInputElement} */ (find("#token"));

/** Ends with the view that is showing. @type {AbortController | undefined} */
let view;

function closeView() {
  view?.abort();
  view = undefined;
  main.replaceChildren();
}

function openView() {
  closeView();
  const { signal } = (view = new AbortController());
  const { path: [section = "hosts", name], query } = currentRoute();
  if (section === "hosts") main.append(...(name ? hostPage(name, signal) : fleetPage(query, signal)));
  else if (section === "workloads") main.append(...(name ? workloadPage(name, query, signal) : workloadsPage(query, signal)));
  else main.append(el("h1", {}, "There is no such page"));
  for (const link of find("nav").querySelectorAll("a")) link.ariaCurrent = link.dataset.section === section ? "page" : null;
  showTitle();
}

/** The tab's title repeats the banner, so that it is seen while another tab is in front. */
function showTitle() {
  const { path: [section, name] } = currentRoute();
  const alarm = find("#banners").querySelector("strong")?.textContent;
  document.title = `${alarm ? `${alarm} ` : ""}${name ?? (section === "workloads" ? "Workloads" : "Fleet")} · Berth`;
}

function showFrame() {
  const { failure, status } = session;
  const needsToken = refusesToken(failure);
  update(find("#banners"), ...(needsToken ? [] : banners()));
  update(find("#source"), !needsToken && source());
  if (needsToken) {
    closeView();
    if (hasToken()) update(find("#refusal"), failure.message);
    forgetToken();
  } else if (status && !view) {
    update(find("#refusal"));
    openView();
  }
  if (signIn.hidden === needsToken) {
    signIn.hidden = !needsToken;
    if (needsToken) token.focus();
  }
  find("#forget").hidden = !hasToken();
  showTitle();
}

signIn.addEventListener("submit", (event) => {
  event.preventDefault();
  setToken(token.value.trim());
  token.value = "";
  poll();
});
find("#forget").addEventListener("click", () => {
  forgetToken();
  location.reload();
});
addEventListener("hashchange", () => {
  if (!view) return;
  openView();
  restoreScroll(main, view.signal);
  main.focus({ preventScroll: true });
});
setUpThemeButton(find("#theme"));
listen({ status: showFrame });
keepUp();
