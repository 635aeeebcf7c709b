// What the adapters in this folder share: they all reach Redis through ioredis.
import { once } from "node:events";
import { Redis } from "ioredis";

/**
 * Opens a ready connection to every independent node, or to the one server. `options.ioredis` changes the defaults.
 * @param {import("./lockstep.js").Init} init
 */
export function connect({ nodes, topology, options }) {
  if (topology !== "single" && topology !== "independent") throw new Error(`this adapter cannot use a ${topology}`);
  return Promise.all(
    nodes.map(async (url) => {
      const redis = new Redis(url, { ...options.ioredis });
      redis.on("error", (error) => console.error(String(error)));
      await once(redis, "ready");
      return redis;
    }),
  );
}

/**
 * Closes the connections for good, and waits until their sockets are gone.
 * @param {Redis[]} clients
 */
export function disconnect(...clients) {
  return Promise.all(
    clients.map((redis) => {
      // Between two attempts to connect there is no socket, and no "end" will come.
      const open = redis.status !== "reconnecting" && redis.status !== "end";
      const ended = open && new Promise((resolve) => redis.once("end", resolve));
      redis.disconnect();
      return ended;
    }),
  );
}

/** @param {unknown} error */
export function kindOf(error) {
  if (!(error instanceof Error)) return undefined;
  if (error.name === "ReplyError") return "server";
  if (error.name === "MaxRetriesPerRequestError") return "connection";
  return error.message === "Command timed out" ? "timeout" : undefined;
}
