// Reading something again when it may have changed.

import { Problem } from "./server.js";
import { listen, session, sleep } from "./session.js";

const MIN_REST_MS = 200;
const RETRY_MS = 1000;
/** After a read, the page waits this many times as long as the read took. That bounds its load on a busy server. */
const REST_FACTOR = 3;

/**
 * Reads now, and again after each revision that matters, one read at a time.
 * @param {object} job
 * @param {AbortSignal} job.until
 * @param {(gap: boolean) => Promise<void>} job.read is told whether revisions may have been missed
 * @param {(revision: Revision) => boolean} [job.matters] by default, all do
 * @param {(problem: Problem) => void} [job.refused] takes an answer that asking again would not change
 * @returns {() => void} asks for a read from scratch
 */
export function keepFresh({ until, read, matters = () => true, refused }) {
  let wanted = false, running = false, gap = false, wake = () => {};

  async function want() {
    wanted = true;
    if (running) return;
    running = true;
    while (wanted && !until.aborted) {
      const began = performance.now(), hadGap = gap;
      wanted = gap = false;
      let rest = MIN_REST_MS;
      try {
        await read(hadGap);
        session.unread.delete(want);
      } catch (error) {
        gap = true;
        if (refused && error instanceof Problem && [400, 404].includes(error.status)) {
          session.unread.delete(want);
          refused(error);
        } else if (!until.aborted) {
          console.debug("a read failed", error);
          session.unread.set(want, /** @type {Error} */ (error));
          wanted = true;
          rest = RETRY_MS;
        }
      }
      await Promise.race([sleep(Math.max(rest, REST_FACTOR * (performance.now() - began))), new Promise((resolve) => (wake = () => resolve(null)))]);
    }
    running = false;
  }

  function afresh() {
    gap = true;
    want();
  }

  listen({ gap: afresh, revision: (revision) => matters(revision) && want() }, until);
  until.addEventListener("abort", () => session.unread.delete(want));
  afresh();
  return () => {
    afresh();
    wake();
  };
}

/** The hosts that a revision concerns. @param {Revision} revision */
export function hostsIn(revision) {
  return (revision.events ?? []).flatMap((event) => [event.host?.name, event.placement?.host, event.from?.host]).filter((name) => name !== undefined);
}

/** Whether a revision may change what a workload's replicas use, on hosts that it does not name. @param {Revision} revision */
export function resizes(revision) {
  const placed = Map.groupBy((revision.events ?? []).filter((event) => event.type === "placed"), (event) => event.placement?.workload);
  return (revision.events ?? []).some(({ type, workload }) => type === "workload-changed" && workload && workload.status.placed > (placed.get(workload.name)?.length ?? 0));
}
