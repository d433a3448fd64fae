/** Gives each button that names a command its icon, its tip and its state. */

import { COMMANDS } from "../control/commands.js";
import { watch } from "../model/state.js";
import { byId, icon, make } from "./dom.js";

/** @param {string} chord */
export const keyName = (chord) =>
  chord
    .replace("ArrowLeft", "←")
    .replace("ArrowRight", "→")
    .replace("ArrowUp", "↑")
    .replace("ArrowDown", "↓");

/** @type {(button: HTMLElement, iconName: string, text: string) => void} */
export function relabel(button, iconName, text) {
  // A click is lost if what was pressed is replaced before it is released.
  if (button.dataset.label === iconName + text) return;
  button.dataset.label = iconName + text;
  button.replaceChildren(icon(iconName), ...(text ? [make("span", {}, text)] : []));
}

/** @param {HTMLButtonElement} button */
function bind(button) {
  const { label, keys, run, enabled, pressed } = COMMANDS[String(button.dataset.command)];
  if (!/\w/.test(String(button.textContent))) button.setAttribute("aria-label", label);
  if (button.dataset.icon) relabel(button, button.dataset.icon, String(button.textContent));
  button.title = `${label} (${keyName(keys[0])})`;
  button.onclick = () => run(0);
  watch(
    [
      "edits",
      "view",
      "file",
      "frame",
      "selected",
      "moment",
      "picture",
      "covers",
      "zoom",
      "timelineZoom",
      "drawing",
      "following",
    ],
    () => {
      button.disabled = !(enabled?.() ?? true);
      if (pressed) button.setAttribute("aria-pressed", String(pressed()));
    },
  );
}

export function startButtons() {
  for (const button of document.querySelectorAll("button")) {
    if (button.dataset.command) bind(button);
  }
  byId("begin").append(make("kbd", {}, COMMANDS.nextMoment.keys[0]));
  byId("approve").append(make("kbd", {}, COMMANDS.approve.keys[0]));
}
