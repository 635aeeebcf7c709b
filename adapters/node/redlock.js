// redlock, whose major version `options.version` picks: 4 or 5. The lease is the `expiration` that the library reports.
import Redlock4 from "redlock-4";
import Redlock5, { ResourceLockedError } from "redlock-5";
import { connect, disconnect, kindOf } from "./connect.js";
import { serve } from "./lockstep.js";

/** @typedef {{expiration: number, extend(ttl: number): PromiseLike<Lock>}} Lock */
/** @typedef {{acquire(keys: string[], ttl: number): PromiseLike<Lock>, release(lock: Lock): PromiseLike<unknown>}} Api */
/** @typedef {(nodes: any[], settings: object, onError: (error: Error) => void) => Api} Open */

/** @type {Record<number, Open>} */
const versions = {
  4: (nodes, settings, onError) => new Redlock4(nodes, settings).on("clientError", onError),
  5: (nodes, settings, onError) =>
    new Redlock5(nodes, settings).on("error", (error) => error instanceof ResourceLockedError || onError(error)),
};

await serve(async (init) => {
  const open = versions[init.options.version];
  if (!open) throw new Error("options.version must be 4 or 5");
  const nodes = await connect(init);
  return {
    workload: "lock",
    reads: ["key"],
    waits: true,
    extends: true,
    kindOf,
    close: () => disconnect(...nodes),
    async acquire(call) {
      /** @type {Error | undefined} */
      let trouble;
      // The library also retries the release of a lock that has expired, as often as an acquire.
      const retryDelay = Math.max(20, call.ttl_ms / 15);
      const settings = { retryDelay, retryJitter: retryDelay / 2, retryCount: Math.ceil(call.wait_ms / retryDelay) };
      const redlock = open(nodes, settings, (error) => (trouble = error));

      // The library rejects alike whether the lock is taken or a node failed. Only the first is a refusal.
      const attempt = async (/** @type {() => PromiseLike<Lock>} */ action) => {
        trouble = undefined;
        try {
          return await action();
        } catch (error) {
          if (!trouble && error instanceof Error && ["LockError", "ExecutionError"].includes(error.name)) return false;
          throw trouble ?? error;
        }
      };

      const granted = await attempt(() => redlock.acquire(call.keys, call.ttl_ms));
      if (!granted) return false;
      let lock = granted;
      return {
        lease_ms: call.elapsed() + lock.expiration - Date.now(),
        release: () => redlock.release(lock),
        async extend({ ttl_ms, elapsed }) {
          const renewed = await attempt(() => lock.extend(ttl_ms));
          if (!renewed) return false;
          lock = renewed;
          return { lease_ms: elapsed() + lock.expiration - Date.now() };
        },
      };
    },
  };
});
