// Shortcuts with Alt. On a Mac, Option and a letter type a symbol such as µ or Ω, so there they take Control too.
const IS_MAC = /^(Mac|iP)/.test(navigator.platform);
const NO_SYMBOL = /^(Arrow\w+|[A-Za-z\u03ac-\u1fff])$/;  // the range has the letters of Greek, Cyrillic and other keyboards

export const ALT = IS_MAC ? "Ctrl ⌥" : "Alt";

// Returns the key that was pressed as such a shortcut, as "M" or "ArrowUp", or else null.
export function altShortcut(event) {
  const isShortcut = event.altKey && !event.metaKey && (event.ctrlKey ? IS_MAC : NO_SYMBOL.test(event.key));
  return isShortcut ? event.code.replace("Key", "") : null;
}
