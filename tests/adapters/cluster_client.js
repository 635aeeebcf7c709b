// A lock through ioredis's cluster client.
import { createRequire } from "node:module";
import { serve } from "../../adapters/node/lockstep.js";

const { Cluster } = createRequire(new URL("../../adapters/node/", import.meta.url))("ioredis");

await serve(async ({ nodes }) => {
  const cluster = new Cluster(nodes.slice(-1));
  await cluster.ping();
  return {
    workload: "lock",
    acquire: async ({ key }) => (await cluster.set(key, 1, "NX")) === "OK" && { release: () => cluster.del(key) },
  };
});
