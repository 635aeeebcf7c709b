// An adapter whose acquire does what the call's key says. shims_test.py drives it, and its twins in the other languages.
import { once } from "node:events";
import { serve } from "../../adapters/node/lockstep.js";

await serve(({ options, nodes, primary_name, dir, servers }) => {
  console.log("noise");
  if (options.refuse) throw new Error(`no ${primary_name} at ${nodes[0]} or ${servers?.db}`);
  let grants = 0;
  /** @type {{lost(): void} | undefined} */
  let watched;
  return {
    workload: "lock",
    reads: ["key", "order_id", "per_user"],
    waits: true,
    extends: true,
    cancel: true,
    ...(options.close && {
      async close() {
        watched?.lost();
        if (options.close === "badly") throw new Error("still open");
      },
    }),
    ...(options.verify && {
      /** @param {{order_id: string}[]} calls */
      verify(calls) {
        if (calls.length === 0) throw new Error("no calls");
        return calls.map((call) => `${call.order_id} in ${dir}`);
      },
    }),
    kindOf(error) {
      if (String(error).includes("riddle")) throw new Error("kindOf broke");
      return String(error).includes("WRONGTYPE") ? "server" : undefined;
    },
    async acquire(call) {
      if (call.key === "taken") return false;
      if (call.key === "contended") return { refused: "contention" };
      if (call.key === "error") throw new Error("WRONGTYPE");
      if (call.key === "riddle") throw new Error("riddle");
      if (call.key === "mistake") return options.missing.field;
      if (call.key === "abort") throw "abort";
      if (call.key === "no release") return /** @type {any} */ (true);
      if (call.key === "hang") throw await once(call.signal, "abort");
      if (call.key === "events") {
        watched = call;
        call.extended(call.ttl_ms);
        call.lost();
      }
      const fence = ++grants;
      return {
        fence,
        lease_ms: call.ttl_ms - call.wait_ms,
        extend: () => fence === 1,
        release() {
          if (fence > 1) throw new Error(`grant ${fence}`);
        },
      };
    },
    // A workload that no shim knows.
    ranked: true,
    renames: true,
    enrol: (call) => ({ rank: call.limit[1] + call.motto, rename: () => false, resign: () => false }),
    tally: () => false,
    echo: (call) => ({ value: call.field(call.which) }),
    async copy(call) {
      await call.db.set("copy", await call.db.get(call.key));
      return { value: await call.effect() };
    },
    // Private state, which must stay out of the protocol.
    id: options,
    fill() {},
    read: ({ key }) => ({ value: key }),
    deduct: (order) => ({ refused: [order.order_id, order.per_user, order.items[1].quantity].join(" ") }),
    claim: ({ key }) => ({ task: key }),
    consume(call) {
      call.started(call.key, call.elapsed() + call.ttl_ms).then(async () => {
        call.renewed(call.key, -1);
        await call.finished(call.key);
        call.dead(call.key);
      });
    },
  };
});
