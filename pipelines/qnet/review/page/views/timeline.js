/** The timeline: scrubbing, zooming, and trimming a track by its ends. */

import { zoomTimeline } from "../control/commands.js";
import { trim } from "../control/editing.js";
import { seek } from "../control/navigation.js";
import { clamp, firstFrame, lastFrame } from "../model/plan.js";
import { selectedTrack, state, update, watch } from "../model/state.js";
import { byId, drag } from "./dom.js";
import { layOut } from "./timeline-layout.js";
import { paintPlayhead, paintTracks } from "./timeline-paint.js";

/** How near to an end of the selected bar the pointer must be, in pixels. */
const GRIP = 5;

const canvas = /** @type {HTMLCanvasElement} */ (byId("timeline"));
const context = /** @type {CanvasRenderingContext2D} */ (
  canvas.getContext("2d", { willReadFrequently: true })
);

let size = { width: 0, height: 0 };
/** The frames in view. */
let start = 0;
let length = 1;
/** @type {import("./timeline-layout.js").Layout} */
let layout;
/**
 * All but the playhead, so that playing repaints no tracks.
 * @type {ImageData}
 */
let backdrop;

function drawPlayhead() {
  context.putImageData(backdrop, 0, 0);
  paintPlayhead(context, layout);
}

function draw() {
  if (!size.width || !size.height) return;
  const { plan } = state.file;
  const share = (state.frame - start) / length;
  length = plan.frames / state.timelineZoom;
  start = clamp(state.frame - share * length, 0, plan.frames - length);
  layout = layOut(plan, size, start, length);
  paintTracks(context, layout);
  backdrop = context.getImageData(0, 0, canvas.width, canvas.height);
  drawPlayhead();
}

function followFrame() {
  if (!layout) return;
  if (state.frame + 1 > start && state.frame < start + length) {
    drawPlayhead();
  } else {
    start = state.frame - length / 2;
    draw();
  }
}

/** @param {PointerEvent} event */
function pointedAt({ offsetX, offsetY }) {
  const bars = layout.bars.filter(({ y, height }) => offsetY >= y && offsetY <= y + height);
  const selected = bars.find(({ track }) => track.id === state.selected);
  if (selected && Math.abs(offsetX - selected.x - selected.width) <= GRIP)
    return { track: selected.track, end: "last" };
  if (selected && Math.abs(offsetX - selected.x) <= GRIP) return { track: selected.track, end: "first" };
  return { track: bars.find(({ x, width }) => offsetX >= x && offsetX <= x + width)?.track };
}

/** @param {PointerEvent} press */
function grab(press) {
  if (press.button !== 0) return;
  const { track, end } = pointedAt(press);
  if (track) update({ selected: track.id });
  seek(track && end ? (end === "first" ? firstFrame : lastFrame)(track) : layout.frameAt(press.offsetX));
  const pressed = state.frame;
  drag(canvas, press, {
    move: (event) => seek(layout.frameAt(clamp(event.offsetX, 0, size.width))),
    finish() {
      if (!track || track !== selectedTrack() || state.frame === pressed) return;
      if (end === "first") trim(track, Math.min(state.frame, lastFrame(track)), lastFrame(track));
      if (end === "last") trim(track, firstFrame(track), Math.max(state.frame, firstFrame(track)));
    },
  });
}

/** @param {WheelEvent} event */
function turnWheel(event) {
  event.preventDefault();
  if (Math.abs(event.deltaX) > Math.abs(event.deltaY) || event.shiftKey) {
    start += (event.deltaX || event.deltaY) / layout.frameWidth;
    draw();
  } else {
    zoomTimeline(2 ** (-event.deltaY / 200));
  }
}

export function startTimeline() {
  new ResizeObserver(([{ contentRect }]) => {
    size = contentRect;
    Object.assign(canvas, {
      width: Math.ceil(size.width * devicePixelRatio),
      height: Math.ceil(size.height * devicePixelRatio),
    });
    context.scale(devicePixelRatio, devicePixelRatio);
    draw();
    followFrame();
  }).observe(canvas);
  canvas.onpointerdown = grab;
  canvas.onpointermove = (event) => {
    const { track, end } = pointedAt(event);
    if (!event.buttons) canvas.style.cursor = end ? "ew-resize" : track ? "pointer" : "";
  };
  canvas.addEventListener("wheel", turnWheel, { passive: false });
  watch(["file", "edits", "selected", "timelineZoom"], draw);
  watch(["frame"], followFrame);
}
