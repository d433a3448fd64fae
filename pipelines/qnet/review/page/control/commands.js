/** Everything that a key or a button can do. The list of keys is made from this table too. */

import { bestFrame, clamp, firstFrame, isDrawn, lastFrame, rateOf, spans } from "../model/plan.js";
import { selectedTrack, state, update } from "../model/state.js";
import { approve, canApprove, stepMoment } from "./checking.js";
import * as editing from "./editing.js";
import { canRedo, canUndo, redo, undo } from "./history.js";
import { seek, stepFile, stepTrack } from "./navigation.js";
import { changeSpeed, playOrPause } from "./player.js";

/**
 * @typedef {import("../model/plan.js").Track} Track
 *
 * @typedef {object} Command
 * @property {string} label
 * @property {string[]} keys
 * @property {(which: number) => void} run is told which of its keys it was
 * @property {() => boolean} [enabled]
 * @property {() => boolean} [pressed]
 * @property {boolean} [repeats] while its key is held
 */

const DIRECTIONS = [
  [0, -1],
  [-1, 0],
  [0, 1],
  [1, 0],
];
/** The timeline shows at least this many frames. */
const FEWEST_FRAMES = 20;

const viewing = () => state.view === "viewer";
const timed = () => viewing() && state.file.plan.frames > 1;
/** @param {number} which of two keys */
const sign = (which) => (which ? 1 : -1);

/** @param {number} factor */
export function zoomTimeline(factor) {
  update({ timelineZoom: clamp(state.timelineZoom * factor, 1, state.file.plan.frames / FEWEST_FRAMES) });
}

/**
 * @param {(track: Track, which: number) => void} run
 * @param {(track: Track) => boolean} applies
 */
function onSelected(run, applies = () => true) {
  return {
    run: (/** @type {number} */ which) => run(/** @type {Track} */ (selectedTrack()), which),
    enabled() {
      const track = selectedTrack();
      return track !== undefined && applies(track);
    },
  };
}

/** @param {Track} track */
const inPicture = (track) => viewing() && spans(track, state.frame);

/** @param {number} step */
const stepAcross = (step) =>
  timed() ? seek(state.frame + step) : viewing() ? stepFile(step) : stepTrack(step);

/** @type {Record<string, Record<string, Command>>} */
export const COMMAND_GROUPS = {
  Watch: {
    play: { label: "Play or pause", keys: ["Space"], run: playOrPause, enabled: timed },
    back: { label: "Step back", keys: ["ArrowLeft"], run: () => stepAcross(-1), repeats: true },
    forward: { label: "Step forward", keys: ["ArrowRight"], run: () => stepAcross(1), repeats: true },
    skip: {
      label: "Skip a second",
      keys: ["Shift+ArrowLeft", "Shift+ArrowRight"],
      run: (which) => seek(state.frame + sign(which) * Math.ceil(rateOf(state.file.plan))),
      enabled: timed,
      repeats: true,
    },
    ends: {
      label: "First or last frame",
      keys: ["Home", "End"],
      run: (which) => seek(which * state.file.plan.frames),
      enabled: timed,
    },
    file: {
      label: "Previous or next file",
      keys: ["PageUp", "PageDown"],
      run: (which) => stepFile(sign(which)),
      enabled: viewing,
      repeats: true,
    },
    speed: { label: "Change the speed", keys: ["R"], run: changeSpeed, enabled: timed },
    covers: {
      label: "Covers on or off",
      keys: ["C"],
      run: () => update({ covers: !state.covers }),
      pressed: () => state.covers,
    },
    zoom: {
      label: "Magnify the picture",
      keys: ["Z"],
      run: () => update({ zoom: state.zoom > 1 ? 1 : 3 }),
      pressed: () => state.zoom > 1,
    },
    narrow: { label: "Zoom the timeline in", keys: ["+", "="], run: () => zoomTimeline(2), enabled: timed },
    widen: {
      label: "Zoom the timeline out",
      keys: ["-"],
      run: () => zoomTimeline(0.5),
      enabled: () => state.timelineZoom > 1,
    },
    sheet: {
      label: "The sheet of faces",
      keys: ["G"],
      run: () => update({ view: "sheet", playing: false }),
      pressed: () => !viewing(),
    },
    viewer: { label: "The viewer", keys: ["V"], run: () => update({ view: "viewer" }), pressed: viewing },
  },
  Check: {
    nextMoment: { label: "Next moment to check", keys: ["N"], run: () => stepMoment(1) },
    previousMoment: { label: "Previous moment", keys: ["P"], run: () => stepMoment(-1) },
    approve: { label: "Looks right: tick it off and go on", keys: ["K"], run: approve, enabled: canApprove },
  },
  Correct: {
    select: {
      label: "Previous or next face",
      keys: ["ArrowUp", "ArrowDown"],
      run: (which) => stepTrack(sign(which)),
      repeats: true,
    },
    visit: {
      label: "Go to its start, best frame or end",
      keys: ["[", "\\", "]"],
      ...onSelected((track, which) => seek([firstFrame, bestFrame, lastFrame][which](track))),
    },
    toggle: { label: "Spare or hide it", keys: ["H"], ...onSelected(editing.toggle) },
    draw: {
      label: "Drag a new box, even over another",
      keys: ["B"],
      run: () => update({ drawing: !state.drawing, playing: false }),
      enabled: viewing,
      pressed: () => state.drawing,
    },
    add: {
      label: "Add a box in the middle",
      keys: ["Shift+B"],
      run: editing.addCentralBox,
      enabled: viewing,
    },
    move: {
      label: "Move the box",
      keys: ["W", "A", "S", "D"],
      repeats: true,
      ...onSelected((track, which) => editing.nudge(track, [...DIRECTIONS[which], 0, 0]), inPicture),
    },
    resize: {
      label: "Resize it",
      keys: ["Shift+W", "Shift+A", "Shift+S", "Shift+D"],
      repeats: true,
      ...onSelected(
        (track, which) => editing.nudge(track, [0, 0, DIRECTIONS[which][0], -DIRECTIONS[which][1]]),
        inPicture,
      ),
    },
    follow: {
      label: "Follow it on from the nearer end",
      keys: ["F"],
      ...onSelected(
        (track) => editing.follow(track),
        () => timed() && !state.following,
      ),
    },
    trimStart: {
      label: "Start the track at this frame",
      keys: ["I"],
      ...onSelected(
        (track) => editing.trim(track, state.frame, lastFrame(track)),
        (track) => timed() && state.frame <= lastFrame(track),
      ),
    },
    trimEnd: {
      label: "End the track at this frame",
      keys: ["O"],
      ...onSelected(
        (track) => editing.trim(track, firstFrame(track), state.frame),
        (track) => timed() && state.frame >= firstFrame(track),
      ),
    },
    split: {
      label: "Split the track before this frame",
      keys: ["X"],
      ...onSelected(editing.split, (track) => inPicture(track) && state.frame > firstFrame(track)),
    },
    // A found face is spared instead, so that the plan keeps a record of it.
    remove: {
      label: "Delete a drawn box",
      keys: ["Delete", "Backspace"],
      ...onSelected(editing.remove, isDrawn),
    },
    deselect: {
      label: "Select nothing",
      keys: ["Escape"],
      run: () => update({ selected: null, drawing: false }),
    },
    undo: { label: "Undo", keys: ["Ctrl+Z"], run: undo, enabled: canUndo, repeats: true },
    redo: { label: "Redo", keys: ["Ctrl+Shift+Z", "Ctrl+Y"], run: redo, enabled: canRedo, repeats: true },
  },
  Finish: {
    write: {
      label: "Write the copies",
      keys: ["Ctrl+Enter"],
      run: () => update({ dialog: "copies", playing: false }),
      enabled: () => !state.following,
    },
    help: { label: "List the keys", keys: ["?"], run: () => update({ dialog: "help" }) },
  },
};

/** @type {Record<string, Command>} */
export const COMMANDS = Object.assign({}, ...Object.values(COMMAND_GROUPS));
