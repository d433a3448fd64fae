/** The picture: fitted to the window or magnified, with a note on top of it. */

import { toUpright } from "../model/orientation.js";
import { boxAt, clamp } from "../model/plan.js";
import { currentGeometry, selectedTrack, state, update, watch } from "../model/state.js";
import { byId, setText } from "./dom.js";

const MAX_ZOOM = 12;
/** Sizes are asked for in these steps, so that resizing the window fetches little. */
const SIZE_STEP = 320;
const MAX_SIZE = 8192;

const stage = byId("stage");
const view = byId("stage-view");
const picture = byId("picture");
const canvas = /** @type {HTMLCanvasElement} */ (byId("pixels"));

/** Kept here, as reading it from the page at each frame would force a layout. */
let room = { width: 0, height: 0 };
let laidOutZoom = 1;

function layOut() {
  const scale = state.zoom * Math.min(room.width / canvas.width, room.height / canvas.height);
  picture.style.width = `${Math.floor(canvas.width * scale)}px`;
  picture.style.height = `${Math.floor(canvas.height * scale)}px`;
  laidOutZoom = state.zoom;
  const size = Math.max(room.width, room.height) * state.zoom * devicePixelRatio;
  update({ pictureSize: Math.min(Math.ceil(size / SIZE_STEP) * SIZE_STEP, MAX_SIZE) });
}

function drawPicture() {
  const shown = state.picture;
  picture.hidden = !shown;
  picture.dataset.frame = String(shown?.frame ?? "");
  if (!shown) return;
  const { width, height } = shown.bitmap;
  if (canvas.width !== width || canvas.height !== height) {
    Object.assign(canvas, { width, height });
    layOut();
  }
  canvas.getContext("2d", { alpha: false })?.drawImage(shown.bitmap, 0, 0);
}

function centreSelection() {
  const track = selectedTrack();
  const [x, y, width, height] = track
    ? toUpright(currentGeometry(), boxAt(track, state.frame))
    : [0, 0, 1, 1];
  view.scrollTo(
    (x + width / 2) * picture.offsetWidth - room.width / 2,
    (y + height / 2) * picture.offsetHeight - room.height / 2,
  );
}

/**
 * The point under the pointer stays there.
 * @param {WheelEvent} event
 */
function zoomAtPointer(event) {
  if (!event.ctrlKey) return;
  event.preventDefault();
  const before = picture.getBoundingClientRect();
  update({ zoom: clamp(state.zoom * 2 ** clamp(-event.deltaY / 100, -0.5, 0.5), 1, MAX_ZOOM) });
  layOut();
  const after = picture.getBoundingClientRect();
  const growth = after.width / before.width;
  view.scrollBy(
    after.x + (event.x - before.x) * growth - event.x,
    after.y + (event.y - before.y) * growth - event.y,
  );
}

function drawNote() {
  const following = state.following ? { kind: "hint", text: "Following the box…" } : null;
  const drawing = state.drawing ? { kind: "hint", text: "Drag over what should be hidden." } : null;
  const loading = state.loading && !state.playing ? { kind: "waiting", text: "Loading…" } : null;
  const note = following ?? drawing ?? state.pictureNote ?? loading;
  stage.setAttribute("aria-busy", String(state.loading || state.following > 0));
  setText("stage-note", note?.text ?? "");
  byId("stage-note").className = note?.kind ?? "";
}

export function startStage() {
  new ResizeObserver(([{ contentRect }]) => {
    if (contentRect.width === 0) return;
    room = contentRect;
    layOut();
  }).observe(stage);
  view.addEventListener("wheel", zoomAtPointer, { passive: false });
  watch(["picture"], drawPicture);
  watch(["pictureNote", "following", "drawing", "loading", "playing"], drawNote);
  watch(["zoom"], () => {
    if (state.zoom === laidOutZoom) return;
    layOut();
    centreSelection();
  });
  watch(["moment"], centreSelection);
}
