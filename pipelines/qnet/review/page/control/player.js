/** Keeps the picture in step with the current frame, and plays. At normal speed it skips nothing. */

import { rateOf } from "../model/plan.js";
import { messageOf, state, update, watch } from "../model/state.js";
import { isLoaded, keyOf, loadFrame } from "../server/frames.js";

const SPEEDS = [1, 2, 4, 0.25, 0.5];
/** Decoders only run forwards, so a step back fetches this many frames in one go. */
const RUN_UP = 8;
const AHEAD = 2;

let shownKey = "";
let busy = false;
let shownAt = 0;

const stride = () => Math.ceil(state.speed);
const finalFrame = () => state.file.plan.frames - 1;

/** @param {number} frame */
function load(frame) {
  const { picture, file, playing } = state;
  if (file.plan.duration && picture?.file === file && picture.frame === frame + 1 && !isLoaded(frame)) {
    for (let early = Math.max(0, frame - RUN_UP); early < frame; early++) loadFrame(early);
  }
  const loading = loadFrame(frame);
  for (let i = 1; playing && i <= AHEAD; i++) loadFrame(Math.min(frame + i * stride(), finalFrame()));
  return loading;
}

async function show() {
  const { file, frame, picture } = state;
  shownKey = keyOf(frame);
  update({ loading: true });
  if (picture?.file !== file) update({ picture: null, pictureNote: null });
  try {
    const { geometry, jpeg } = await load(frame);
    update({ picture: { file, frame, geometry, bitmap: await createImageBitmap(jpeg) }, pictureNote: null });
  } catch (error) {
    update({ picture: null, playing: false, pictureNote: { kind: "failed", text: messageOf(error) } });
  }
  picture?.bitmap.close();
}

async function advance() {
  const due = shownAt + (1000 * stride()) / (rateOf(state.file.plan) * state.speed);
  shownAt = Math.max(due, performance.now());
  await new Promise((resolve) => setTimeout(resolve, due - performance.now()));
  if (state.playing)
    update({ frame: Math.min(state.frame + stride(), finalFrame()), playing: state.frame < finalFrame() });
}

async function catchUp() {
  if (busy) return;
  busy = true;
  while (state.view === "viewer" && state.pictureSize) {
    if (shownKey !== keyOf(state.frame)) await show();
    else if (state.playing) await advance();
    else break;
  }
  if (state.pictureSize) update({ loading: false });
  busy = false;
}

export function playOrPause() {
  if (state.playing) update({ playing: false });
  else update({ playing: true, frame: state.frame === finalFrame() ? 0 : state.frame });
}

export const changeSpeed = () => update({ speed: SPEEDS[(SPEEDS.indexOf(state.speed) + 1) % SPEEDS.length] });

export function startPlayer() {
  watch(["view", "file", "frame", "pictureSize", "covers", "saving", "playing"], catchUp);
}
