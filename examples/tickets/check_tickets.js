// Every booking that was confirmed has a ticket, and no seat is on two tickets. Each line that this prints is a finding.
import { readdirSync, readFileSync } from "node:fs";

const folder = process.argv[2];
/** @type {{ booking: string, show: string, first: number, seats: number }[]} */
const tickets = readdirSync(folder)
  .filter((name) => name.endsWith(".ticket"))
  .map((name) => JSON.parse(readFileSync(`${folder}/${name}`, "utf8")));

for (const [index, one] of tickets.entries()) {
  for (const other of tickets.slice(index + 1)) {
    const seat = Math.max(one.first, other.first);
    if (one.show === other.show && seat < Math.min(one.first + one.seats, other.first + other.seats)) {
      console.log(`${one.booking} and ${other.booking} both have seat ${seat}`);
    }
  }
}

const printed = new Set(tickets.map((ticket) => ticket.booking));
for (const line of readFileSync(0, "utf8").split("\n").filter(Boolean)) {
  const call = JSON.parse(line);
  if (call.op === "deduct" && call.type === "ok" && !printed.has(call.order_id)) {
    console.log(`${call.order_id} was confirmed, and has no ticket`);
  }
}
