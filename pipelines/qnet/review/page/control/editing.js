/** Applies edits to the current file. */

import * as edits from "../model/edits.js";
import { toStored, toUpright, uprightSize } from "../model/orientation.js";
import { boxAt, clamp, firstFrame, lastFrame } from "../model/plan.js";
import { currentGeometry, messageOf, state, update } from "../model/state.js";
import { followBox } from "../server/api.js";
import { amend, edit } from "./history.js";

/**
 * @typedef {import("../model/plan.js").Box} Box
 * @typedef {import("../model/plan.js").Track} Track
 */

const MIN_SIDE = 2;
/** A key moves a box by this share of its size. */
const NUDGE = 0.08;
/** A box that is added by key has this share of the picture's shorter side. */
const NEW_BOX = 0.2;

/** @param {Track[]} tracks */
const put = (...tracks) => edit(state.file, edits.withTracks(state.file.plan, ...tracks));

/** @param {Box} upright */
const stored = (upright) =>
  toStored(currentGeometry(), upright).map((value, i) => (i < 2 ? value : Math.max(value, MIN_SIDE)));

/** @param {Track} track */
export const toggle = (track) => put(edits.toggled(track));

/** @type {(track: Track, first: number, last: number) => void} */
export const trim = (track, first, last) => put(edits.trimmed(track, first, last));

/** @type {(track: Track, upright: Box) => void} */
export const moveBox = (track, upright) => put(edits.withBox(track, state.frame, stored(upright)));

/**
 * @param {Track} track
 * @param {Box} direction -1, 0 or 1 for each of the box's centre and sides
 */
export function nudge(track, [dx, dy, dw, dh]) {
  const [x, y, width, height] = toUpright(currentGeometry(), boxAt(track, state.frame));
  moveBox(track, [
    clamp(x + (dx - dw / 2) * NUDGE * width, -width / 2, 1 - width / 2),
    clamp(y + (dy - dh / 2) * NUDGE * height, -height / 2, 1 - height / 2),
    Math.min(width * (1 + dw * NUDGE), 1),
    Math.min(height * (1 + dh * NUDGE), 1),
  ]);
}

/** @param {Track} track */
export function split(track) {
  const id = edits.unusedId(state.file.plan);
  put(...edits.split(track, state.frame, id));
  update({ selected: id });
}

/** @param {Track} track */
export function remove(track) {
  const { plan } = state.file;
  edit(state.file, { ...plan, tracks: plan.tracks.filter((other) => other !== track) });
}

/**
 * Lengthens the track by following its pixels from the end that is nearer the current frame.
 * @param {Track} track
 * @param {typeof edit} record
 */
export async function follow(track, record = edit) {
  const { file, frame, edits: editsAtStart } = state;
  const nearsStart = frame - firstFrame(track) < lastFrame(track) - frame;
  const start = track.keyframes[nearsStart ? 0 : track.keyframes.length - 1];
  update({ following: state.following + 1 });
  try {
    const found = await followBox(file, start);
    const outward = (/** @type {{frame: number}} */ key) => key.frame < start.frame === nearsStart;
    const keyframes = track.keyframes.length === 1 ? found : found.filter(outward);
    // Meanwhile the track may have been changed, or undone.
    const current = file.plan.tracks.find((other) => other.keyframes.includes(start));
    if (!current) return;
    const longer = edits.extended(current, keyframes);
    if (longer.keyframes.length > current.keyframes.length) {
      (state.edits === editsAtStart ? record : edit)(file, edits.withTracks(file.plan, longer));
    } else {
      update({
        pictureNote: {
          kind: "hint",
          text: "It cannot be followed further. Start and End hold it still instead.",
        },
      });
    }
  } catch (error) {
    update({ alert: { text: `Cannot follow the box: ${messageOf(error)}`, action: "Dismiss" } });
  } finally {
    update({ following: state.following - 1 });
  }
}

/** @param {Box} upright */
function addBox(upright) {
  const track = edits.drawn(edits.unusedId(state.file.plan), state.frame, stored(upright));
  put(track);
  update({ selected: track.id, drawing: false, playing: false });
  return track;
}

/**
 * One undo takes back both the box and its path.
 * @param {Box} upright
 */
export function drawBox(upright) {
  const track = addBox(upright);
  if (state.file.plan.duration) follow(track, amend);
}

/** It is not followed, since it has yet to be moved into place. */
export function addCentralBox() {
  const sides = uprightSize(currentGeometry());
  const [width, height] = sides.map((side) => (NEW_BOX * Math.min(...sides)) / side);
  addBox([(1 - width) / 2, (1 - height) / 2, width, height]);
}
