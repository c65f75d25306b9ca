// The store for unsaved work, which outlives a reload, a closed tab and a crash.
// Each tab has a draft of its own, so that one tab's save never clears another's text.
const ROLL_CALL_MILLISECONDS = 150;

const prefixOf = (who, name) => JSON.stringify([who.site, who.name, name]);
const placesOf = (prefix) => Object.keys(localStorage).filter((place) => place.startsWith(prefix));

export const hasDraft = (who, name) => placesOf(prefixOf(who, name)).length > 0;

// With `merge`, all the drafts that other tabs have left become one. Without, each waits for its turn.
export async function draftStore(who, name, merge) {
  const prefix = prefixOf(who, name);
  const place = prefix + crypto.getRandomValues(new Uint32Array(2)).join("");
  const tabs = new BroadcastChannel(prefix);
  const adopted = (await leftBehind(prefix, tabs)).slice(0, merge ? Infinity : 1);
  let value = adopted.length > 1 ? adopted.map((draft) => draft.value).reduce(merge) : adopted[0]?.value ?? null;

  function write(isLeft = false) {
    if (value === null) localStorage.removeItem(place);
    else localStorage.setItem(place, JSON.stringify({ value, isLeft, time: Date.now() }));
  }
  write();
  for (const draft of adopted) localStorage.removeItem(draft.place);
  sessionStorage.setItem(prefix, place);
  tabs.onmessage = ({ data }) => { if (data === "who is open?") tabs.postMessage(place); };
  addEventListener("pagehide", () => write(true));
  return {
    get: () => structuredClone(value),
    set(next) { value = structuredClone(next); write(); },
  };
}

// This tab's own from before a reload, and then the newest. A crashed tab cannot say that it has left, so the
// others are asked whether they are open.
async function leftBehind(prefix, tabs) {
  const stored = () => placesOf(prefix).map((place) => ({ place, ...JSON.parse(localStorage.getItem(place)) }));
  const open = new Set();
  if (stored().some((draft) => !draft.isLeft)) {
    tabs.onmessage = ({ data }) => open.add(data);
    tabs.postMessage("who is open?");
    await new Promise((resolve) => setTimeout(resolve, ROLL_CALL_MILLISECONDS));
  }
  const isOwn = (draft) => draft.place === sessionStorage.getItem(prefix);
  return stored().filter((draft) => !open.has(draft.place)).sort((one, other) => isOwn(other) - isOwn(one) || other.time - one.time);
}
