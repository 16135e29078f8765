// Reading from whichever server of the cluster the page is using.

const TOKEN_KEY = "berth-token";
const READ_TIMEOUT_MS = 30000;

/** A server's refusal, as opposed to a failure to reach it. */
export class Problem extends Error {
  /** @param {number} status @param {string} detail */
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

/** The base address of the server that sent the page. */
export const home = new URL(".", location.href).href;

let base = home;
/** Aborted when the page turns to another server. */
let serverChange = new AbortController();

export const currentServer = () => base;

/** Sends all reads to a server, and aborts those still waiting on the previous server. @param {string} address */
export function useServer(address) {
  if (address === base) return;
  serverChange.abort();
  base = address;
  serverChange = new AbortController();
}

export const hasToken = () => sessionStorage.getItem(TOKEN_KEY) !== null;
export const forgetToken = () => sessionStorage.removeItem(TOKEN_KEY);
export const setToken = (/** @type {string} */ token) => sessionStorage.setItem(TOKEN_KEY, token);

/**
 * Reads are stale ones: they cost the leader nothing, work without a quorum, and are at least as new as
 * the events that the same server has sent.
 * @param {string} server @param {string} path @param {Record<string, string>} query @param {AbortSignal} signal
 */
async function request(server, path, query, signal) {
  const response = await fetch(`${server}v1/${path}?${new URLSearchParams({ ...query, stale: "true" })}`, {
    signal, cache: "no-store", headers: hasToken() ? { Authorization: `Bearer ${sessionStorage.getItem(TOKEN_KEY)}` } : {},
  });
  if (!response.ok) throw new Problem(response.status, (await response.json()).detail);
  return response;
}

/** @param {string} server @param {AbortSignal} signal @returns {Promise<Status>} */
export async function statusOf(server, signal) {
  return (await request(server, "status", {}, signal)).json();
}

/** @template T @param {string} path @param {Record<string, string>} query @param {AbortSignal} signal @returns {Promise<T>} */
export async function get(path, query, signal) {
  return (await request(base, path, query, AbortSignal.any([signal, serverChange.signal, AbortSignal.timeout(READ_TIMEOUT_MS)]))).json();
}

/** Opens the event stream. @param {Record<string, string>} query @param {AbortSignal} signal */
export async function watch(query, signal) {
  const response = await request(base, "events", { ...query, follow: "true" }, AbortSignal.any([signal, serverChange.signal]));
  return revisions(/** @type {ReadableStream} */ (response.body).pipeThrough(new TextDecoderStream()).getReader());
}

/** @param {ReadableStreamDefaultReader<string>} reader @returns {AsyncGenerator<Revision>} */
async function* revisions(reader) {
  let unfinished = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const lines = chunk.value.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? "";
    for (const line of lines) yield JSON.parse(line);
  }
}
