// All that a page shows is in its address, after the "#", so that any view can be shared.

export function currentRoute() {
  const [path, ...query] = location.hash.replace(/^#\/?/, "").split("?");
  return { path: path.split("/").filter(Boolean), query: new URLSearchParams(query.join("?")) };
}

/** @param {string[]} path of names, which need no escaping @param {Record<string, string> | URLSearchParams} [query] */
export function href(path, query = {}) {
  const search = String(new URLSearchParams(query));
  return `#/${path.join("/")}${search && "?"}${search}`;
}

/** Records a control's setting in the address, without leaving the page. @param {string} name @param {string | null} value */
export function remember(name, value) {
  const { path, query } = currentRoute();
  if (value === null) query.delete(name);
  else query.set(name, value);
  history.replaceState(history.state, "", href(path, query));
}

const SCROLL_PATIENCE_MS = 3000;

// The browser would scroll back before the page has its content again.
history.scrollRestoration = "manual";
addEventListener("click", () => history.replaceState(scrollY, ""), { capture: true });

/** Scrolls to where this address was left, as its content arrives. @param {Element} content @param {AbortSignal} until */
export function restoreScroll(content, until) {
  const top = Number(history.state);
  const growth = new ResizeObserver(() => {
    scrollTo(0, top);
    if (Math.ceil(scrollY) >= top) growth.disconnect();
  });
  growth.observe(content);
  until.addEventListener("abort", () => growth.disconnect());
  setTimeout(() => growth.disconnect(), SCROLL_PATIENCE_MS);
}
