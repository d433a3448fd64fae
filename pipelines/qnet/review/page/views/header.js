/** The header, the alert under it, and which view is up. */

import { uprightSize } from "../model/orientation.js";
import { rateOf } from "../model/plan.js";
import { state, update, watch } from "../model/state.js";
import { counted, tally } from "../model/words.js";
import { byId, setText } from "./dom.js";

const SAVING = { saved: "Saved", saving: "Saving…", failed: "Not saved" };

function drawTitle() {
  const { files, file, view } = state;
  const { plan } = file;
  const overall = view === "sheet" && files.length > 1;
  const facts = [uprightSize(plan).join(" × ")];
  if (plan.duration) facts.push(`${Number(rateOf(plan).toFixed(2))} fps`);
  if (plan.frames > 1) facts.push(counted(plan.frames, plan.duration ? "frame" : "page"));
  setText("file-name", overall ? counted(files.length, "file") : file.name);
  setText("file-facts", overall ? tally(files.flatMap((each) => each.plan.tracks)) : facts.join(" · "));
}

function drawView() {
  byId("sheet").hidden = state.view !== "sheet";
  byId("viewer").hidden = byId("faces").hidden = state.view !== "viewer";
}

function drawSaving() {
  setText("saving", SAVING[state.saving]);
  byId("saving").dataset.state = state.saving;
}

export function startAlert() {
  watch(["alert"], () => {
    const { alert } = state;
    byId("alert").hidden = !alert;
    setText("alert-text", alert?.text ?? "");
    setText("alert-action", alert?.action ?? "");
    byId("alert-action").onclick = () => {
      update({ alert: null });
      alert?.run?.();
    };
  });
}

export function startHeader() {
  watch(["view", "file", "edits"], drawTitle);
  watch(["view"], drawView);
  watch(["saving"], drawSaving);
}
