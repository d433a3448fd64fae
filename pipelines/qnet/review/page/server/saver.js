/** Sends every changed plan to the server, one at a time. */

import { messageOf, state, update, watch } from "../model/state.js";
import { StaleError, savePlan } from "./api.js";

const unsavedFile = () => state.files.find((file) => file.plan !== file.saved);

let queue = Promise.resolve(true);

/** @param {Event} event */
function warnOfLoss(event) {
  if (unsavedFile() || state.following) event.preventDefault();
}

function discard() {
  removeEventListener("beforeunload", warnOfLoss);
  location.reload();
}

async function saveAll() {
  try {
    for (let file = unsavedFile(); file; file = unsavedFile()) {
      update({ saving: "saving" });
      const { plan } = file;
      Object.assign(file, { revision: await savePlan(file, plan), saved: plan });
    }
  } catch (error) {
    const remedy =
      error instanceof StaleError ? { action: "Reload", run: discard } : { action: "Try again", run: save };
    update({ saving: "failed", alert: { text: `Not saved: ${messageOf(error)}`, ...remedy } });
    return false;
  }
  update({ saving: "saved", alert: state.alert?.run === save ? null : state.alert });
  return true;
}

/** Tells whether all edits so far have reached the disk. */
export function save() {
  queue = queue.then(saveAll);
  return queue;
}

export function startSaver() {
  watch(["edits"], save);
  addEventListener("beforeunload", warnOfLoss);
}
