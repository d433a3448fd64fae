/** Moves between frames, files and tracks. */

import { FILTERS, bestFrame, clamp, spans, sureFirst } from "../model/plan.js";
import { selectedTrack, state, update } from "../model/state.js";

/**
 * @typedef {import("../model/plan.js").Track} Track
 * @typedef {import("../model/state.js").File} File
 */

/** @param {number} frame */
export const seek = (frame) =>
  update({ frame: clamp(Math.round(frame), 0, state.file.plan.frames - 1), playing: false });

/** @param {File} file */
export function openFile(file) {
  if (file !== state.file)
    update({ file, frame: 0, selected: null, playing: false, zoom: 1, timelineZoom: 1 });
}

/** @param {File} file */
export function viewFile(file) {
  openFile(file);
  update({ view: "viewer" });
}

/** @param {number} step */
export const stepFile = (step) => openFile(state.files[state.files.indexOf(state.file) + step] ?? state.file);

/**
 * Goes to the track's best frame unless it is in the current one.
 * @type {(file: File, track: Track) => void}
 */
export function select(file, track) {
  openFile(file);
  update({ selected: track.id });
  if (!spans(track, state.frame)) seek(bestFrame(track));
}

/**
 * In the sheet, it goes on into the other files.
 * @param {number} step 1 or -1
 */
export function stepTrack(step) {
  const isListed = FILTERS[state.view === "sheet" ? state.filter : "all"];
  const files = state.view === "sheet" ? state.files : [state.file];
  const all = files.flatMap((file) => sureFirst(file.plan).map((track) => ({ file, track })));
  const current = selectedTrack();
  const listed = all.filter(({ track }) => track === current || isListed(track));
  const next = current
    ? listed[listed.findIndex(({ track }) => track === current) + step]
    : (listed.find(({ file, track }) => file === state.file && spans(track, state.frame)) ?? listed[0]);
  if (next) select(next.file, next.track);
}
