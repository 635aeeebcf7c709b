import { once } from "node:events";
import { Redis } from "ioredis";

/** @param {import("./lockstep.js").Init} init */
export async function connect({ nodes }) {
  // Use the settings that you deploy. By default ioredis sends a command again if its reply was lost, so that it may
  // run twice. That is off here: take out maxRetriesPerRequest to see whether your code survives it.
  const redis = new Redis(nodes[0], { maxRetriesPerRequest: 0 });
  redis.on("error", (error) => console.error(String(error)));
  await once(redis, "ready");
  return redis;
}
