// The store for unsaved work, which outlives a reload, a closed tab and a crash.
// Each tab has a draft of its own, so that one tab's save never clears another's text.
export function draftStore(who, name) {
  const prefix = JSON.stringify([who.site, who.name, name]);
  const place = prefix + crypto.getRandomValues(new Uint32Array(2)).join("");
  let value = adopt(prefix);
  sessionStorage.setItem(prefix, place);

  function write(isLeft = false) {
    if (value === null) localStorage.removeItem(place);
    else localStorage.setItem(place, JSON.stringify({ value, isLeft, time: Date.now() }));
  }
  write();
  addEventListener("pagehide", () => write(true));
  return {
    get: () => structuredClone(value),
    set(next) { value = structuredClone(next); write(); },
  };
}

// This tab's own draft, or else the newest that another has left. A crashed tab cannot say that it has left,
// so a tab that is new here takes any.
function adopt(prefix) {
  const own = sessionStorage.getItem(prefix);
  const drafts = Object.keys(localStorage).filter((place) => place.startsWith(prefix))
    .map((place) => ({ place, ...JSON.parse(localStorage.getItem(place)) })).sort((one, other) => other.time - one.time);
  const found = drafts.find((draft) => draft.place === own) ?? drafts.find((draft) => draft.isLeft || own === null);
  if (!found) return null;
  localStorage.removeItem(found.place);
  return found.value;
}
