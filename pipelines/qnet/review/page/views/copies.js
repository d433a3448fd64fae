/** The dialog that writes the copies and shows how far they are. */

import { queue } from "../control/checking.js";
import { messageOf, state, update, watch } from "../model/state.js";
import { counted, tally } from "../model/words.js";
import { fetchProgress, startWriting, stopWriting } from "../server/api.js";
import { save } from "../server/saver.js";
import { byId, make, setText } from "./dom.js";

const POLL_MILLISECONDS = 250;

const dialog = /** @type {HTMLDialogElement} */ (byId("copies"));

/** @param {import("../server/api.js").Progress} progress */
function draw({ running, folder, name, share, written, total, existing, failures }) {
  const outcome =
    written === total
      ? "The copies are ready"
      : failures.length || existing
        ? "Not every copy was written"
        : "Stopped";
  const count = `${written === total ? "" : `${written} of `}${counted(total, "copy", "copies")}`;
  dialog.dataset.state = running ? "running" : written === total ? "done" : "failed";
  setText("copies-title", running ? "Writing the copies" : outcome);
  setText("copies-status", running ? `${Math.floor(share * 100)}% · ${name}` : `Wrote ${count} to ${folder}`);
  setText("copies-close", running ? "Stop" : "Close");
  Object.assign(byId("copies-progress"), { value: running ? share : written / total });
  const clash = existing ? [`The folder already has ${counted(existing, "file")} of the same name.`] : [];
  byId("copies-failures").replaceChildren(
    ...[...clash, ...failures].map((failure) => make("li", {}, failure)),
  );
  byId("copies-replace").hidden = running || !existing;
}

/** @param {boolean} replace the files that the folder had before */
async function write(replace) {
  try {
    if (!(await save())) return update({ dialog: null });
    const unchecked = queue().length;
    const tracks = state.files.flatMap((file) => file.plan.tracks);
    setText(
      "copies-summary",
      `${tally(tracks)}. ${unchecked ? `${counted(unchecked, "moment")} not checked.` : "Nothing left to check."}`,
    );
    let progress = await startWriting(state.files, replace);
    if (!dialog.open) dialog.showModal();
    for (draw(progress); progress.running; draw(progress)) {
      await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
      progress = await fetchProgress();
    }
  } catch (error) {
    dialog.dataset.state = "failed";
    dialog.close();
    update({
      dialog: null,
      alert: { text: `Cannot write the copies: ${messageOf(error)}`, action: "Dismiss" },
    });
  }
}

export async function startCopies() {
  const running = () => dialog.dataset.state === "running";
  byId("copies-close").onclick = () => (running() ? stopWriting() : dialog.close());
  byId("copies-replace").onclick = () => write(true);
  dialog.onclose = () => (running() ? dialog.showModal() : update({ dialog: null }));
  watch(["dialog"], () => {
    if (state.dialog === "copies") write(false);
  });
  if ((await fetchProgress()).running) update({ dialog: "copies" });
}
