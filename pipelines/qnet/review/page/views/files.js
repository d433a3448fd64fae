/** The list of files beside the viewer. */

import { openFile } from "../control/navigation.js";
import { state, watch } from "../model/state.js";
import { tally } from "../model/words.js";
import { byId, fileLabel, make, setText } from "./dom.js";

/** @type {(name: string, detail: HTMLElement) => HTMLElement} */
const label = (name, detail) => make("div", { title: name }, fileLabel(name), detail);

/** @param {import("../server/api.js").Listed[]} broken the plans that cannot be shown */
export function startFiles(broken) {
  const rows = state.files.map((file) => {
    const detail = make("small");
    return {
      file,
      detail,
      button: make("button", { onclick: () => openFile(file) }, label(file.name, detail)),
    };
  });
  byId("file-list").append(
    ...broken.map(({ name, error }) =>
      make("li", { className: "broken" }, label(name, make("small", {}, String(error)))),
    ),
    ...rows.map(({ button }) => make("li", {}, button)),
  );
  setText("file-count", rows.length + broken.length);

  watch(["edits"], () => {
    for (const { file, detail } of rows) {
      const text = file.plan.tracks.length ? tally(file.plan.tracks) : "No face found";
      if (detail.textContent !== text) detail.textContent = text;
    }
  });
  watch(["view", "file"], () => {
    byId("files").hidden = state.view !== "viewer" || rows.length + broken.length === 1;
    for (const { file, button } of rows) {
      button.setAttribute("aria-current", String(file === state.file));
      if (file === state.file) button.scrollIntoView({ block: "nearest" });
    }
  });
}
