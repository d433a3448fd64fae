/** The boxes on the picture, and drawing, moving and resizing them with the pointer. */

import { drawBox, moveBox } from "../control/editing.js";
import { seek } from "../control/navigation.js";
import { toUpright } from "../model/orientation.js";
import { boxAt, clamp, firstFrame, isDrawn, isWeak, lastFrame, rateOf, spans } from "../model/plan.js";
import { currentGeometry, state, update, watch } from "../model/state.js";
import { byId, drag, make, tintOf } from "./dom.js";

/**
 * @typedef {import("../model/plan.js").Box} Box
 * @typedef {import("../model/plan.js").Track} Track
 */

/** A shorter drag, in the screen's pixels, is a click. */
const LEAST_DRAG = 4;
/** A box narrower than this share of the window goes without its label. */
const SMALL = 0.025;

const picture = byId("picture");
let dragging = false;

/** @type {(element: HTMLElement, upright: Box) => void} */
function place(element, upright) {
  const [left, top, width, height] = upright.map((share) => `${share * 100}%`);
  Object.assign(element.style, { left, top, width, height });
}

/** @type {(track: Track, frame: number) => HTMLElement} */
function makeBox(track, frame) {
  const upright = toUpright(currentGeometry(), boxAt(track, frame));
  const remark = !track.hide ? " spared" : spans(track, frame) ? "" : " not covered here";
  const element = make("div", { className: `box ${tintOf(track)}` }, make("span", {}, track.id + remark));
  element.classList.toggle("outside", !spans(track, frame));
  element.dataset.id = String(track.id);
  element.classList.toggle("selected", track.id === state.selected);
  element.classList.toggle("minor", isWeak(track) || upright[2] * state.zoom < SMALL);
  element.classList.toggle(
    "unseen",
    !isDrawn(track) && !track.seen?.some(([first, last]) => first <= frame && frame <= last),
  );
  for (const corner of ["nw", "ne", "sw", "se"]) element.appendChild(make("i")).dataset.corner = corner;
  place(element, upright);
  return element;
}

/**
 * Just beyond its ends, the selected track still shows where to look. Dragging it there extends it.
 * @type {(track: Track, frame: number) => boolean}
 */
function isShown(track, frame) {
  const reach = track.id === state.selected && state.file.plan.duration ? rateOf(state.file.plan) : 0;
  return firstFrame(track) - reach <= frame && frame <= lastFrame(track) + reach;
}

function draw() {
  if (dragging) return;
  const { picture: shown, file } = state;
  const frame = shown?.frame ?? 0;
  const tracks = shown?.file === file ? file.plan.tracks.filter((track) => isShown(track, frame)) : [];
  // The smaller go on top, where they can be reached.
  tracks.sort((a, b) => boxAt(b, frame)[2] - boxAt(a, frame)[2]);
  byId("boxes").replaceChildren(...tracks.map((track) => makeBox(track, frame)));
  picture.classList.toggle("drawing", state.drawing);
}

/** @param {PointerEvent} event */
function pointOf(event) {
  const { x, y, width, height } = picture.getBoundingClientRect();
  return [clamp((event.x - x) / width, 0, 1), clamp((event.y - y) / height, 0, 1)];
}

/** @type {(a: number[], b: number[]) => Box} */
const between = (a, b) => [
  Math.min(a[0], b[0]),
  Math.min(a[1], b[1]),
  Math.abs(a[0] - b[0]),
  Math.abs(a[1] - b[1]),
];

/**
 * What box the pointer makes at each point.
 * @type {(start: number[], box?: Box, corner?: string) => (point: number[]) => Box}
 */
function shaper(start, box, corner) {
  if (!box) return (point) => between(start, point);
  const [x, y, width, height] = box;
  if (!corner) return (point) => [x + point[0] - start[0], y + point[1] - start[1], width, height];
  const opposite = [corner.endsWith("w") ? x + width : x, corner.startsWith("n") ? y + height : y];
  return (point) => between(opposite, point);
}

/** @param {PointerEvent} press */
function grab(press) {
  if (press.button !== 0 || state.picture?.file !== state.file) return;
  const { file, frame } = state.picture;
  const target = /** @type {HTMLElement} */ (press.target);
  const grabbed = /** @type {HTMLElement | null} */ (target.closest(".box"));
  const findTrack = () => file.plan.tracks.find(({ id }) => String(id) === grabbed?.dataset.id);
  const track = findTrack();
  const shape = shaper(
    pointOf(press),
    track && toUpright(currentGeometry(), boxAt(track, frame)),
    target.dataset.corner,
  );
  const element = grabbed ?? make("div", { className: "box is-hidden" });
  /** @type {Box | undefined} */
  let box;

  dragging = true;
  seek(frame);
  update({ selected: track?.id ?? null });
  drag(picture, press, {
    move(event) {
      if (!box && Math.hypot(event.x - press.x, event.y - press.y) < LEAST_DRAG) return;
      box = shape(pointOf(event));
      place(element, box);
      if (!element.isConnected) byId("boxes").append(element);
    },
    finish() {
      if (!box || state.file !== file) return;
      const current = findTrack();
      seek(frame);
      if (current) moveBox(current, box);
      else if (!grabbed) drawBox(box);
    },
    end() {
      dragging = false;
      draw();
    },
  });
}

export function startBoxes() {
  picture.onpointerdown = grab;
  watch(["picture", "file", "edits", "selected", "drawing", "zoom"], draw);
}
