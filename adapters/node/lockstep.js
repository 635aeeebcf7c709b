// Speaks lockstep's adapter protocol, so that an adapter is only its operations. Copy this file beside yours.
import { createInterface } from "node:readline";

/**
 * @typedef {object} Init
 * @property {string[]} nodes Addresses, as redis://HOST:PORT
 * @property {"single" | "independent" | "replica" | "sentinel" | "cluster"} topology
 * @property {string[]} [sentinels]
 * @property {string} [primary_name]
 * @property {string} prefix
 * @property {number} ttl_ms
 * @property {Record<string, any>} options
 */

/**
 * @typedef {object} Context
 * @property {number} client
 * @property {string} key
 * @property {number} ttl_ms
 * @property {() => number} elapsed Milliseconds since the request was read
 * @property {AbortSignal} signal Aborted by the `cancel` fault
 */

/**
 * @typedef {object} Hold
 * @property {string[]} keys
 * @property {string} token
 * @property {number} wait_ms
 * @property {number} permits
 * @property {(lease_ms: number) => void} extended Reports a renewal, counted like the acquire's `elapsed`
 * @property {() => void} lost Reports that the lock is gone
 */

/** @typedef {Context & Hold} LockCall */
/** @typedef {{key: string, quantity: number}} Item */
/** @typedef {Context & {order_id: string, quantity: number, user: string, per_user: number, items: Item[]}} Order */
/** @typedef {Context & {request_id: string, cost: number, limit: number, window_ms: number, burst: number}} Ask */

/** @typedef {false | {refused: string}} No With a reason, it claims nothing about what was available. */
/**
 * @template Call, Result
 * @typedef {(call: Call) => Result | Promise<Result>} Operation
 */

/**
 * @typedef {object} Grant
 * @property {Operation<LockCall, unknown>} release
 * @property {Operation<LockCall, true | {lease_ms: number} | No>} [extend] Needs the adapter's `extends`
 * @property {number} [lease_ms] Counted like `elapsed`; by default the TTL
 * @property {number} [fence]
 */

/**
 * @typedef {"key" | "permits" | "initial" | "quantity" | "items" | "order_id" | "per_user" | "cost" | "limit" | "burst"} Field
 */

/**
 * An operation that throws has an unknown outcome.
 * @typedef {object} Adapter
 * @property {"lock" | "stock" | "limiter" | "register" | "queue"} workload
 * @property {string} [summary]
 * @property {"sliding" | "fixed" | "aligned" | "bucket" | "weighted"} [contract]
 * @property {Field[]} [reads] The fields whose values its operations follow. Only these are varied
 * @property {boolean} [joint]
 * @property {boolean} [reentrant]
 * @property {boolean} [waits]
 * @property {boolean} [extends] Its grants have `extend`
 * @property {boolean} [cancel] Its operations heed `signal`
 * @property {(error: unknown) => "server" | "connection" | "timeout" | undefined} [kindOf]
 * @property {() => unknown} [close] Ends all that `start` began, which then runs again
 * @property {Operation<Context, unknown>} [setup]
 * @property {Operation<LockCall, Grant | No>} [acquire]
 * @property {Operation<Order, true | No>} [deduct]
 * @property {Operation<Order, true | No>} [refund]
 * @property {Operation<Order & {to: string}, true | No>} [transfer]
 * @property {Operation<Context & {initial: number}, unknown>} [fill]
 * @property {Operation<Context, {value: string | number | null}>} [read]
 * @property {Operation<Ask, true | No>} [allow]
 * @property {Operation<Context & {value: string}, unknown>} [write]
 * @property {Operation<Context & {value: string, expected: string | null}, true | No>} [cas]
 * @property {Operation<Context & {task: string}, true | No>} [put]
 * @property {Operation<Context, {task: string, lease_ms?: number} | No>} [claim]
 * @property {Operation<Context & {task: string}, true | No>} [finish]
 * @property {Operation<Context, unknown>} [sweep]
 */

/** @typedef {Record<string, any>} Message */

const optional = ["setup", "refund", "transfer", "fill", "read", "sweep"];
const okUnlessThrown = ["setup", "release", "fill", "write", "sweep"];

// Whatever else is printed goes to the log, where it cannot be taken for a reply.
const write = process.stdout.write.bind(process.stdout);
process.stdout.write = process.stderr.write.bind(process.stderr);

/** @param {Message} message */
function send(message) {
  write(JSON.stringify(message) + "\n");
}

/** @param {number} ms */
const whole = (ms) => Math.max(0, Math.floor(ms));

/**
 * lockstep tells a mistake in the code by the name of its class, with which the text begins.
 * @param {unknown} error
 */
const unknown = (error) => ({ type: "info", error: String(error) });

/** @param {Adapter} adapter */
function declaration(adapter) {
  const { workload, summary, contract, reads, joint, reentrant, waits, cancel } = adapter;
  const functions = [...optional.filter((name) => name in adapter), ...(adapter.extends ? ["extend"] : [])];
  return { workload, summary, contract, reads, joint, reentrant, waits, cancel, close: adapter.close && true, functions };
}

/**
 * @param {string} op
 * @param {any} result
 * @returns {Message}
 */
function replyTo(op, result) {
  if (okUnlessThrown.includes(op)) return { type: "ok" };
  if (result === false) return { type: "fail" };
  if (typeof result?.refused === "string") return { type: "fail", reason: result.refused };
  if (op === "acquire" && typeof result?.release !== "function") {
    throw new TypeError("acquire must return false, { refused } or a grant with release");
  }
  if (result !== true && result?.constructor !== Object) {
    throw new TypeError(`${op} must return true, false or a plain object, not ${result}`);
  }
  const { fence, lease_ms, value, task } = result;
  return { type: "ok", fence, value, task, lease_ms: lease_ms === undefined ? undefined : whole(lease_ms) };
}

class Session {
  /** @type {Map<string, Grant[]>} Each token's grants, the innermost last. */
  #grants = new Map();
  /** @type {Map<number, AbortController>} */
  #running = new Map();
  #adapter;
  #closed = false;

  /** @param {Adapter} adapter */
  constructor(adapter) {
    this.#adapter = adapter;
  }

  /**
   * @param {Message} request
   * @returns {Promise<Message>}
   */
  async answer(request) {
    if (request.op === "cancel") {
      this.#running.get(request.call)?.abort();
      return { type: "ok" };
    }
    const { id, op, token } = request;
    const read = performance.now();
    const controller = new AbortController();
    this.#running.set(id, controller);
    try {
      const result = await this.#operation(op, token)({
        ...request,
        signal: controller.signal,
        elapsed: () => performance.now() - read,
        extended: (/** @type {number} */ lease) => this.#report({ event: "extended", token, lease_ms: whole(lease) }),
        lost: () => this.#report({ event: "lost", token }),
      });
      const reply = replyTo(op, result);
      if (op === "acquire" && reply.type === "ok") this.#grants.set(token, [...(this.#grants.get(token) ?? []), result]);
      return reply;
    } catch (error) {
      return { ...unknown(error), kind: this.#adapter.kindOf?.(error) };
    } finally {
      this.#running.delete(id);
    }
  }

  /** @returns {Promise<Message>} */
  async close() {
    this.#closed = true;
    try {
      if (!this.#adapter.close) throw new TypeError("the adapter has no close");
      await this.#adapter.close();
      return { type: "ok" };
    } catch (error) {
      return { type: "fail", error: String(error) };
    }
  }

  /**
   * After `close`, the event's token may be another's.
   * @param {Message} event
   */
  #report(event) {
    if (!this.#closed) send(event);
  }

  /**
   * @param {string} op
   * @param {string} token
   * @returns {Operation<Message, any>}
   */
  #operation(op, token) {
    /** @type {Message | undefined} */
    let owner = this.#adapter;
    if (op === "release" || op === "extend") {
      const grants = this.#grants.get(token) ?? [];
      owner = op === "release" ? grants.pop() : grants.at(-1);
      if (grants.length === 0) this.#grants.delete(token);
    }
    if (typeof owner?.[op] !== "function") throw new TypeError(`the adapter has no ${op} for this call`);
    return owner[op].bind(owner);
  }
}

/**
 * Answers lockstep until the input ends, and then exits.
 * @param {(init: Init) => Adapter | Promise<Adapter>} start Connects for all the clients of this process.
 */
export async function serve(start) {
  /** @type {Session | undefined} */
  let session;
  for await (const line of createInterface({ input: process.stdin })) {
    const request = JSON.parse(line);
    if (session && request.op === "close") {
      send({ id: request.id, ...(await session.close()) });
      session = undefined;
      continue;
    }
    if (session) {
      const reply = (/** @type {Message} */ message) => send({ id: request.id, ...message });
      // `kindOf` may throw, and so may a result that JSON cannot hold.
      session
        .answer(request)
        .then(reply)
        .catch((error) => reply(unknown(error)));
      continue;
    }
    try {
      const adapter = await start(request);
      session = new Session(adapter);
      send({ id: request.id, type: "ok", ...declaration(adapter) });
    } catch (error) {
      console.error(error);
      send({ id: request.id, type: "fail", error: String(error) });
      process.exit(1);
    }
  }
  process.exit(0);
}
