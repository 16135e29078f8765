// What the page knows of the cluster: its status, polled, and its events, followed.

import { Problem, currentServer, home, statusOf, useServer, watch } from "./server.js";

const POLL_MS = 1000;
const HIDDEN_POLL_MS = 10000;
const STATUS_TIMEOUT_MS = 3000;
/** A quiet stream sends a line every 5 s, so one that is silent for this long has broken. */
const STREAM_SILENCE_MS = 15000;
export const RECENT_REVISIONS = 6;

/** @param {number} ms */
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export const session = {
  /** The last status that a server gave. @type {Status | undefined} */
  status: undefined,
  /** Why there is no newer one. @type {Error | undefined} */
  failure: undefined,
  /** Whether the event stream is open. */
  live: false,
  /** Why each part of the page that cannot be read is out of date. @type {Map<object, Error>} */
  unread: new Map(),
};

/** @param {unknown} error @returns {error is Problem} */
export const refusesToken = (error) => error instanceof Problem && [401, 403].includes(error.status);

/**
 * @typedef {object} Listener
 * @property {() => void} [status] the session has been brought up to date
 * @property {(revision: Revision) => void} [revision] one that is newer than what was read before
 * @property {(revision: Revision) => void} [history] any, the few from before the page was opened included
 * @property {() => void} [gap] revisions may have been missed
 * @property {() => void} [rewind] the history so far no longer holds, as after a restore
 */

/** @type {Set<Listener>} */
const listeners = new Set();

/** @param {Listener} listener @param {AbortSignal} [until] */
export function listen(listener, until) {
  listeners.add(listener);
  until?.addEventListener("abort", () => listeners.delete(listener));
}

/** The last revision that the stream gave. */
let position = 0;
let stream = new AbortController();
/** The server and revision at which the last stream began. */
let followed = "";

/**
 * Runs for as long as the page is open. A hidden tab only polls, slowly, for its title: a browser has
 * just six connections to a server, and each stream takes one.
 */
export async function keepUp() {
  document.addEventListener("visibilitychange", () => document.hidden && stream.abort());
  stream.abort();
  for (let polled = -Infinity; ; await sleep(POLL_MS)) {
    if (refusesToken(session.failure) || (document.hidden && performance.now() - polled < HIDDEN_POLL_MS)) continue;
    await poll();
    polled = performance.now();
  }
}

export async function poll() {
  try {
    const { server, status } = await findServer();
    const resumed = session.status !== undefined;
    if (status.cluster !== session.status?.cluster) {
      stream.abort();
      rewind();
    }
    useServer(server);
    session.status = status;
    session.failure = undefined;
    // A server without a quorum ends each stream at once, and has no news until its revision changes.
    const view = `${server} ${status.revision}`;
    if (stream.signal.aborted && !document.hidden && (status.quorum || view !== followed)) {
      followed = view;
      follow(status, resumed);
    }
  } catch (error) {
    session.failure = /** @type {Error} */ (error);
    stream.abort();
  }
  announce();
}

function rewind() {
  position = 0;
  for (const listener of listeners) listener.rewind?.();
}

function announce() {
  for (const listener of listeners) listener.status?.();
}

/** Stays with the server in use while it has a quorum, and otherwise looks for one that has. */
async function findServer() {
  const ask = async (/** @type {string} */ server) => ({ server, status: await statusOf(server, AbortSignal.timeout(STATUS_TIMEOUT_MS)) });
  const first = ask(currentServer());
  const answer = await first.catch((error) => {
    if (refusesToken(error)) throw error; // the other servers would refuse it too
  });
  if (answer?.status.quorum) return answer;

  const known = answer?.status ?? session.status;
  const others = new Set([home, ...(known?.peers ?? []).map((peer) => `${location.protocol}//${peer.address}/`)]);
  others.delete(currentServer());
  const answers = (await Promise.allSettled([...others].map(ask)))
    .flatMap((result) => (result.status === "fulfilled" ? [result.value] : []))
    .filter(({ server, status }) => server === home || status.cluster === known?.cluster);
  return answers.find(({ status }) => status.quorum) ?? answer ?? answers[0] ?? first;
}

/** Follows one stream until it ends. The next poll opens another. @param {Status} status @param {boolean} resumed */
async function follow(status, resumed) {
  const own = (stream = new AbortController());
  let silence = setTimeout(() => own.abort(), STREAM_SILENCE_MS);
  try {
    const after = Math.max(0, status.revision - RECENT_REVISIONS);
    const revisions = await watch({ after: String(after) }, own.signal).catch((error) => {
      if (error.status !== 410) throw error;
      rewind();
      return watch({}, own.signal); // the server keeps fewer revisions than were asked for
    });
    session.live = true;
    announce();
    if (resumed) for (const listener of listeners) listener.gap?.();
    for await (const revision of revisions) {
      clearTimeout(silence);
      silence = setTimeout(() => own.abort(), STREAM_SILENCE_MS);
      if (!revision.events) continue;
      for (const listener of listeners) {
        if (revision.revision > position) listener.history?.(revision);
        if (revision.revision > status.revision) listener.revision?.(revision);
      }
      position = Math.max(position, revision.revision);
    }
  } catch (error) {
    if (!own.signal.aborted) console.debug("the event stream ended", error);
  }
  clearTimeout(silence);
  own.abort();
  if (stream === own) session.live = false;
}
