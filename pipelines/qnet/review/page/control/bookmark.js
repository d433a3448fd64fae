/** Keeps the view, the file and the frame in the address, so that a reload comes back to them. */

import { state, update, watch } from "../model/state.js";
import { openFile, seek } from "./navigation.js";

/** Browsers limit how often the address may change. */
const DELAY_MILLISECONDS = 150;

export function startBookmark() {
  const [view, index, frame] = location.hash.slice(1).split("/");
  if (view === "sheet" || view === "viewer") update({ view });
  openFile(state.files.find((file) => String(file.index) === index) ?? state.file);
  seek(Number(frame) || 0);

  let timer = 0;
  watch(["view", "file", "frame"], () => {
    clearTimeout(timer);
    timer = setTimeout(
      () => history.replaceState(null, "", `#${state.view}/${state.file.index}/${state.frame}`),
      DELAY_MILLISECONDS,
    );
  });
}
