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
 * @property {string} [dir] A scratch folder that all processes share, if the scenario has [verify]
 * @property {Record<string, string>} [servers] Those of [servers], as HOST:PORT, if the scenario has any
 */

/**
 * lockstep's database of strings. A request may fail with a StoreError.
 * @typedef {object} Database
 * @property {(key: string | number) => Promise<string | null>} get
 * @property {(key: string | number, value: string | number | null) => Promise<void>} set With null, deletes the row
 */

/**
 * @typedef {object} Context
 * @property {number} client
 * @property {string} key
 * @property {number} ttl_ms
 * @property {(name: string) => any} field Any field of the request, even one that has a name from this list
 * @property {Database} db
 * @property {(id?: string) => Promise<string>} effect Causes the request's side effect, and returns a new receipt
 * @property {() => number} elapsed Milliseconds since the request was read
 * @property {AbortSignal} signal Aborted by the `cancel` fault
 * @property {(lease_ms: number) => void} extended Reports a grant's renewal, counted like `elapsed`
 * @property {() => void} lost Reports that the grant is gone
 * @property {(task: string, lease_ms: number) => Promise<void>} started Is a handler's work. The lease is like `elapsed`
 * @property {(task: string, lease_ms: number) => void} renewed Reports a new end of the task's lease
 * @property {(task: string) => Promise<void>} finished Reports that the work is done. Await it, then end the handler
 * @property {(task: string) => void} dead Reports that the library has given the task up
 */

/** @typedef {Record<string, any>} Message */
/** @typedef {Context & Message} Call It has each field of the request, by name. */

/**
 * `false` is a refusal, and `{refused: reason}` one that claims nothing about what was available. Another object is
 * a success with its results. If it is a grant, it also has the operations on it.
 * @typedef {boolean | {[name: string]: Operation | Value}} Answer
 */

/** @typedef {{} | null | undefined | void} Value */

/**
 * If it throws, its outcome is unknown.
 * @typedef {(call: Call) => Answer | Promise<Answer> | Value} Operation
 */

/**
 * @typedef {object} Basics
 * @property {string} workload
 * @property {string} [summary]
 * @property {string[]} [reads] The fields whose values its operations follow. Only these are varied
 * @property {boolean} [cancel] Its operations heed `signal`
 * @property {(error: unknown) => "server" | "connection" | "timeout" | undefined} [kindOf]
 * @property {() => unknown} [close] Ends all that `start` began, which then runs again
 * @property {(calls: any) => Value} [verify] Your own invariant. It gets the past calls, and returns a list of findings
 * @property {boolean} [verifies] Whether `verify` is that. By default it is, unless the adapter calls `this.verify`
 */

/** @typedef {Basics & {[name: string]: Operation | Value}} Adapter With its workload's operations and flags, by name. */

/**
 * What `init` says of the workload, so that this file need not know any.
 * @typedef {object} Terms
 * @property {Record<string, "nothing" | "answer" | "grant" | "on-grant" | "ends-grant">} operations
 * @property {string[]} flags
 * @property {string[]} results
 */

/** A request to the database or the side effect, or its reply, was lost. It may have taken effect. */
export class StoreError extends Error {
  name = "StoreError";
  kind = "connection";
}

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

/**
 * Only what lockstep names is sent, because an object may hold anything else too.
 * @param {Message} object
 * @param {string[]} names
 */
const pick = (object, names) => Object.fromEntries(names.map((name) => [name, object[name]]));

/**
 * An adapter may hold helpers of any name, and one that it calls itself is no invariant.
 * @param {Adapter} adapter
 */
function verifies(adapter) {
  if (typeof adapter.verify !== "function") return false;
  const code = [adapter.constructor, ...Object.values(adapter)].filter((member) => typeof member === "function");
  return adapter.verifies ?? !code.some((member) => /\bthis\.verify\b/.test(String(member)));
}

/**
 * lockstep reads no more than this.
 * @param {unknown} result
 */
function findingsIn(result) {
  const findings = typeof result === "string" ? [result] : result === true ? [] : (result ?? []);
  if (!Array.isArray(findings) || findings.some((finding) => typeof finding !== "string")) {
    throw new TypeError("verify must return a list of strings; if it is a helper, declare verifies: false");
  }
  return findings.slice(0, 1000).map((finding) => [...finding].slice(0, 500).join(""));
}

/**
 * @param {Adapter} adapter
 * @param {Terms} terms
 */
function declaration(adapter, { operations, flags }) {
  // There is no grant to look at yet, so the adapter says what its grants have, as in `extends`.
  const functions = Object.keys(operations).filter((op) =>
    operations[op] === "on-grant" ? adapter[`${op}s`] : typeof adapter[op] === "function",
  );
  if (verifies(adapter)) functions.push("verify");
  const known = [...functions, "close", "kindOf"];
  const declared = pick(adapter, ["workload", "summary", "reads", "cancel", ...flags]);
  const unused = Object.keys(adapter).filter(
    (name) => typeof adapter[name] === "function" && !(name in operations) && !known.includes(name),
  );
  return { ...declared, close: adapter.close && true, functions, unused };
}

/**
 * @param {string} op
 * @param {any} result
 * @param {Terms} terms
 * @returns {Message}
 */
function replyTo(op, result, { operations, results }) {
  const kind = operations[op];
  if (kind === "nothing" || kind === "ends-grant") return { type: "ok" };
  if (result === false) return { type: "fail" };
  if (typeof result?.refused === "string") return { type: "fail", reason: result.refused };
  if (kind === "grant") {
    const lacking = Object.keys(operations).find(
      (name) => operations[name] === "ends-grant" && typeof result?.[name] !== "function",
    );
    if (lacking) throw new TypeError(`${op} must return false, { refused } or a grant with ${lacking}`);
  }
  if (result !== true && result?.constructor !== Object) {
    const what = Array.isArray(result) ? "a list; write { value: [...] }" : result;
    throw new TypeError(`${op} must return true, false or a plain object, not ${what}`);
  }
  const { lease_ms } = result;
  return { type: "ok", ...pick(result, results), lease_ms: lease_ms === undefined ? undefined : whole(lease_ms) };
}

const CLOSED = { error: "the adapter is closed" };

class Session {
  /** @type {Map<string, Message[]>} Each token's grants, the innermost last. */
  #grants = new Map();
  /** @type {Map<number, AbortController>} */
  #running = new Map();
  /** @type {Map<number, (reply: Message) => void>} What waits for a reply of lockstep's. */
  #asking = new Map();
  #asks = 0;
  #adapter;
  #terms;
  #closed = false;

  /**
   * @param {Adapter} adapter
   * @param {Terms} terms
   */
  constructor(adapter, terms) {
    this.#adapter = adapter;
    this.#terms = terms;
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
      if (op === "verify") return { type: "ok", findings: findingsIn(await this.#operation(op, token)(request.calls)) };
      const result = await this.#operation(op, token)({
        ...request,
        signal: controller.signal,
        elapsed: () => performance.now() - read,
        extended: (/** @type {number} */ lease) => this.#report({ event: "extended", token, lease_ms: whole(lease) }),
        lost: () => this.#report({ event: "lost", token }),
        field: (/** @type {string} */ name) => request[name],
        ...this.#taskReports(id),
        ...this.#store(request),
      });
      const reply = replyTo(op, result, this.#terms);
      if (this.#terms.operations[op] === "grant" && reply.type === "ok") {
        this.#grants.set(token, [...(this.#grants.get(token) ?? []), result]);
      }
      return reply;
    } catch (error) {
      return { ...unknown(error), kind: error instanceof StoreError ? error.kind : this.#adapter.kindOf?.(error) };
    } finally {
      this.#running.delete(id);
    }
  }

  /** @param {Message} reply */
  replied(reply) {
    this.#asking.get(reply.ask)?.(reply);
    this.#asking.delete(reply.ask);
  }

  /** @returns {Promise<Message>} */
  async close() {
    this.#closed = true;
    for (const ask of this.#asking.keys()) this.replied({ ask, ...CLOSED });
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
   * Reports, and waits for the reply.
   * @param {Message} event
   * @returns {Promise<Message>}
   */
  async #ask(event) {
    if (this.#closed) return CLOSED;
    const ask = ++this.#asks;
    send({ ...event, ask });
    return new Promise((resolve) => this.#asking.set(ask, resolve));
  }

  /**
   * @param {Message} request
   * @returns {Pick<Context, "db" | "effect">}
   */
  #store(request) {
    const use = async (/** @type {Message} */ event) => {
      const { error, value } = await this.#ask({ ...event, call: request.id });
      if (error) throw new StoreError(error);
      return value ?? null;
    };
    return {
      db: {
        get: (key) => use({ event: "db.get", key }),
        set: async (key, value) => void (await use({ event: "db.set", key, value: value === null ? false : value })),
      },
      effect: (id = request.request_id ?? request.key) => use({ event: "effect", request_id: id }),
    };
  }

  /**
   * @param {number} call
   * @returns {Pick<Context, "started" | "renewed" | "finished" | "dead">}
   */
  #taskReports(call) {
    return {
      started: async (task, lease) => void (await this.#ask({ event: "started", call, task, lease_ms: whole(lease) })),
      renewed: (task, lease) => this.#report({ event: "renewed", call, task, lease_ms: whole(lease) }),
      finished: async (task) => void (await this.#ask({ event: "finished", call, task })),
      dead: (task) => this.#report({ event: "dead", call, task }),
    };
  }

  /**
   * @param {string} op
   * @param {string} token
   * @returns {(call: Message) => any}
   */
  #operation(op, token) {
    /** @type {Message | undefined} */
    let owner = this.#adapter;
    const kind = this.#terms.operations[op];
    if (kind === "ends-grant" || kind === "on-grant") {
      const grants = this.#grants.get(token) ?? [];
      owner = kind === "ends-grant" ? grants.pop() : grants.at(-1);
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
    if (request.op === "reply") {
      session?.replied(request);
      continue;
    }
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
      if (!request.operations) throw new Error("this shim needs a newer lockstep, whose init names the operations");
      const adapter = await start(request);
      session = new Session(adapter, request);
      send({ id: request.id, type: "ok", ...declaration(adapter, request) });
    } catch (error) {
      console.error(error);
      send({ id: request.id, type: "fail", error: String(error) });
      process.exit(1);
    }
  }
  process.exit(0);
}
