import { notice } from "./dom.js";

const RETRY_MILLISECONDS = 1500;
const PATIENCE_MILLISECONDS = 120_000;

export class Refused extends Error {
  constructor(message, status, held) {
    super(message);
    Object.assign(this, { isConflict: status === 409, held });
  }
}

// All tabs share one cookie, so each page says whose it is.
const headers = { "content-type": "application/json" };
export const actAs = (name) => { headers["assay-person"] = encodeURIComponent(name); };

// A lost connection is said so, and tried until it is back. That is safe where a second copy changes nothing.
export async function call(path, body, { repeatable = true, keepalive = false } = {}) {
  const options = body === undefined ? {} : { method: "POST", body: JSON.stringify(body) };
  for (let wasLost = false; ; wasLost = true) {
    try {
      const response = await fetch(`/api/${path}`, { ...options, headers, keepalive, signal: AbortSignal.timeout(PATIENCE_MILLISECONDS) });
      if (response.status === 500) throw new Refused("The app failed on this. The terminal that runs it says why.");
      const reply = await response.json();
      if (wasLost) notice();
      if (response.ok) return reply;
      throw new Refused(reply.error, response.status, reply.held);
    } catch (error) {
      if (error instanceof Refused) throw error;
      if (!repeatable) throw new Refused("The connection is lost. Load the page again to see whether that went through.");
      notice("The connection is lost, so this is not saved yet. Your work is kept here, and will be sent when it is back.");
      await new Promise((resolve) => setTimeout(resolve, RETRY_MILLISECONDS));
    }
  }
}

addEventListener("unhandledrejection", (event) => {
  if (!(event.reason instanceof Refused)) return;
  event.preventDefault();
  notice(event.reason.message);
});
