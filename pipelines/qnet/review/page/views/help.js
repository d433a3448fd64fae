/** The list of keys. */

import { COMMAND_GROUPS } from "../control/commands.js";
import { state, update, watch } from "../model/state.js";
import { keyName } from "./buttons.js";
import { byId, make } from "./dom.js";

/** @param {import("../control/commands.js").Command} command */
const row = ({ label, keys }) =>
  make("p", {}, make("span", {}, label), ...keys.map((key) => make("kbd", {}, keyName(key))));

export function startHelp() {
  const dialog = /** @type {HTMLDialogElement} */ (byId("help"));
  for (const [title, commands] of Object.entries(COMMAND_GROUPS)) {
    byId("keys").append(make("section", {}, make("h3", {}, title), ...Object.values(commands).map(row)));
  }
  byId("help-close").onclick = () => dialog.close();
  dialog.onclose = () => update({ dialog: null });
  watch(["dialog"], () => {
    if (state.dialog === "help") dialog.showModal();
  });
}
