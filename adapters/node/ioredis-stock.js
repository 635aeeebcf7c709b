// Stock by DECRBY, undone if it went below zero. This code never retries, but ioredis does.
import { connect, disconnect, kindOf } from "./connect.js";
import { serve } from "./lockstep.js";

await serve(async (init) => {
  const [redis] = await connect(init);
  return {
    workload: "stock",
    reads: ["key", "quantity"],
    kindOf,
    close: () => disconnect(redis),
    async deduct({ key, quantity }) {
      if ((await redis.decrby(key, quantity)) >= 0) return true;
      await redis.incrby(key, quantity);
      return false;
    },
  };
});
