/** Runs the commands by their keys. */

import { state } from "../model/state.js";
import { COMMANDS } from "./commands.js";

/**
 * Named as in the table of commands.
 * @param {KeyboardEvent} event
 */
function chordOf({ key, ctrlKey, metaKey, shiftKey }) {
  const name = key === " " ? "Space" : key.length === 1 ? key.toUpperCase() : key;
  // Which signs need Shift depends on the keyboard.
  const shifted = shiftKey && /^[A-Z]/.test(name);
  return `${ctrlKey || metaKey ? "Ctrl+" : ""}${shifted ? "Shift+" : ""}${name}`;
}

/** @param {KeyboardEvent} event */
function press(event) {
  const chord = chordOf(event);
  const command = Object.values(COMMANDS).find(({ keys }) => keys.includes(chord));
  if (!command || state.dialog || event.altKey || event.target instanceof HTMLInputElement) return;
  if (!(command.enabled?.() ?? true)) return;
  event.preventDefault();
  if (command.repeats || !event.repeat) command.run(command.keys.indexOf(chord));
}

export function startKeyboard() {
  addEventListener("keydown", press);
  // Or Space would press a clicked button again.
  addEventListener("click", ({ detail }) => {
    if (detail && !state.dialog && document.activeElement instanceof HTMLButtonElement)
      document.activeElement.blur();
  });
}
