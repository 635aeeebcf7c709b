// rate-limiter-flexible's RateLimiterRedis: a fixed window of whole seconds, which also counts the calls it refuses.
import { RateLimiterRedis, RateLimiterRes } from "rate-limiter-flexible";
import { connect, disconnect, kindOf } from "./connect.js";
import { serve } from "./lockstep.js";

await serve(async (init) => {
  const [storeClient] = await connect(init);
  /** @type {RateLimiterRedis | undefined} */
  let limiter;
  return {
    workload: "limiter",
    reads: ["key", "cost", "limit"],
    contract: "fixed",
    kindOf,
    close: () => disconnect(storeClient),
    async allow({ key, cost, limit, window_ms }) {
      if (window_ms % 1000 !== 0) throw new RangeError("the window must be whole seconds");
      limiter ??= new RateLimiterRedis({ storeClient, keyPrefix: "", points: limit, duration: window_ms / 1000 });
      try {
        await limiter.consume(key, cost);
        return true;
      } catch (rejection) {
        if (rejection instanceof RateLimiterRes) return false;
        throw rejection;
      }
    },
  };
});
