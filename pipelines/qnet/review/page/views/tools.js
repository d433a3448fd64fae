/** The tools above the picture and the transport below it. */

import { seek } from "../control/navigation.js";
import { nameOf } from "../model/plan.js";
import { selectedTrack, state, watch } from "../model/state.js";
import { placeOf } from "../model/words.js";
import { relabel } from "./buttons.js";
import { byId, setText, tintOf } from "./dom.js";

const frameInput = /** @type {HTMLInputElement} */ (byId("frame"));

function drawSelection() {
  const track = selectedTrack();
  byId("viewer").classList.toggle("unselected", !track);
  byId("selection").className = track ? tintOf(track) : "";
  setText(
    "selection",
    track ? nameOf(track) : "Drag over anything else to hide, or click a box to change it.",
  );
  if (track) relabel(byId("toggle"), track.hide ? "spared" : "hidden", track.hide ? "Spare" : "Hide");
}

function drawTransport() {
  const {
    file: { plan },
    frame,
    playing,
    speed,
  } = state;
  byId("viewer").classList.toggle("still", plan.frames === 1);
  setText("time", placeOf(plan, frame, 2));
  setText("duration", `/ ${plan.duration ? placeOf(plan, plan.frames, 2) : plan.frames}`);
  setText("speed", `${speed}×`);
  relabel(byId("play"), playing ? "pause" : "play", "");
  frameInput.max = String(plan.frames - 1);
  frameInput.value = String(frame);
}

export function startTools() {
  watch(["file", "edits", "selected"], drawSelection);
  watch(["file", "frame", "playing", "speed"], drawTransport);
  frameInput.onfocus = () => seek(state.frame);
  frameInput.onchange = () => {
    if (frameInput.value) seek(frameInput.valueAsNumber);
    frameInput.blur();
    drawTransport();
  };
}
