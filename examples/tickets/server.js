// A box office: it counts the seats of each show in Redis, and prints each ticket as a file.
// BUG=same-seat or BUG=lost-ticket plants a bug.
import { rename, writeFile } from "node:fs/promises";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { Redis } from "ioredis";

const { BUG, PORT, REDIS_URL = "", TICKETS } = process.env;
const redis = new Redis(REDIS_URL, { commandTimeout: 500 });
redis.on("error", (error) => console.error(error.message));

// Seats are numbered from the back, so a booking's first seat is the count that it leaves. -1 if there are too few.
const BOOK = `
local seat = redis.call('GET', KEYS[2])
if seat then return tonumber(seat) end
if tonumber(redis.call('GET', KEYS[1]) or 0) < tonumber(ARGV[1]) then return -1 end
seat = redis.call('DECRBY', KEYS[1], ARGV[1])
redis.call('SET', KEYS[2], seat)
return seat`;

/**
 * @param {string} show
 * @param {string} booking
 * @param {number} seats
 * @returns {Promise<number>} the status of the response
 */
async function book(show, booking, seats) {
  // Meant to spare a repeat the script. But the first attempt may have ended before its ticket was printed.
  if (BUG === "lost-ticket" && (await redis.exists(`seen:${booking}`))) return 200;

  let first = Number(await redis.eval(BOOK, 2, `seats:${show}`, `booking:${booking}`, seats));
  if (first < 0) return 409;
  if (BUG === "lost-ticket") await redis.set(`seen:${booking}`, 1);
  // Another booking may have come in between.
  if (BUG === "same-seat") first = Number(await redis.get(`seats:${show}`));

  const draft = `${TICKETS}/${crypto.randomUUID()}.draft`;
  await writeFile(draft, JSON.stringify({ booking, show, first, seats }));
  await rename(draft, `${TICKETS}/${booking}.ticket`);
  return 201;
}

createServer(async (request, response) => {
  try {
    const [, show, booking] = /^\/shows\/(\d+)\/bookings\/(\w+)$/.exec(request.url ?? "") ?? [];
    if (request.url === "/ready") {
      await redis.ping();
    } else if (request.method === "PUT" && show && booking) {
      const { seats } = /** @type {{ seats: number }} */ (await json(request));
      response.statusCode = await book(show, booking, seats);
    } else {
      response.statusCode = 404;
    }
    response.end();
  } catch (error) {
    response.writeHead(503).end(String(error));
  }
}).listen(Number(PORT));
