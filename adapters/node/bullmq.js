// BullMQ's Queue and Worker. A job's name is its task.
import { Queue, Worker } from "bullmq";
import { connect, disconnect, kindOf } from "./connect.js";
import { serve } from "./lockstep.js";

/** @typedef {import("./lockstep.js").Call} Call */

/**
 * @param {Call} call
 * @param {import("bullmq").WorkerOptions} options
 */
function startWorker(call, options) {
  const { lockDuration = 0 } = options;
  /** @type {Map<string | undefined, string>} The tasks in progress, by their jobs' ids. */
  const running = new Map();

  /** @param {import("bullmq").Job} job */
  async function handle(job) {
    running.set(job.id, job.name);
    // `processedOn` is this process's time just before it asked for the job, so the lock is no older.
    await call.started(job.name, call.elapsed() + (job.processedOn ?? 0) + lockDuration - Date.now());
    running.delete(job.id);
    await call.finished(job.name);
  }

  // The event `locksRenewed` does not say when the renewal was sent.
  class WatchedWorker extends Worker {
    /** @type {Worker["extendJobLocks"]} */
    async extendJobLocks(ids, tokens, duration) {
      const sent = call.elapsed();
      const failed = await super.extendJobLocks(ids, tokens, duration);
      for (const [id = "", task] of running) {
        if (ids.includes(id) && !failed.includes(id)) call.renewed(task, sent + duration);
      }
      return failed;
    }
  }

  const worker = new WatchedWorker("jobs", handle, options);
  worker.on("failed", (job) => job?.finishedOn && call.dead(job.name));
  worker.on("error", (error) => console.error(String(error)));
  return worker;
}

await serve(async (init) => {
  // BullMQ demands that a worker's commands wait for a connection without limit.
  const ioredis = { maxRetriesPerRequest: null, ...init.options.ioredis };
  const [connection] = await connect({ ...init, options: { ioredis } });
  /** @type {Map<string, Queue>} */
  const queues = new Map();
  /** @type {Worker[]} */
  const workers = [];

  /** @param {string} key */
  function queueOf(key) {
    const queue = queues.get(key) ?? new Queue("jobs", { connection, prefix: key }).on("error", console.error);
    queues.set(key, queue);
    return queue;
  }

  return {
    workload: "queue",
    reads: ["key"],
    kindOf,
    async close() {
      await Promise.all([...workers, ...queues.values()].map((each) => each.close()));
      await disconnect(connection);
    },
    async put({ key, task }) {
      await queueOf(key).add(task, {}, init.options.deduplicate ? { deduplication: { id: task } } : {});
      return true;
    },
    async consume(call) {
      const ttl = call.ttl_ms;
      // With a TTL of 30 s, these are the defaults.
      const times = { lockDuration: ttl, stalledInterval: ttl, runRetryDelay: ttl / 2, drainDelay: ttl / 6000 };
      const worker = startWorker(call, { connection, prefix: call.key, ...times, ...init.options.worker });
      workers.push(worker);
      await worker.waitUntilReady();
    },
    // A worker may die between failing a job and saying so.
    async sweep(call) {
      const queue = queueOf(call.key);
      // `getFailed` would read whole hashes, whose order differs from server to server.
      for (const id of await queue.getRanges(["failed"], 0, -1)) {
        call.dead(String(await connection.hget(queue.toKey(id), "name")));
      }
    },
  };
});
