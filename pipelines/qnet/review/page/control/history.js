/** Every change to a plan goes through here, so that it can be undone. */

import { state, update } from "../model/state.js";

/**
 * @typedef {import("../model/plan.js").Plan} Plan
 * @typedef {import("../model/state.js").File} File
 * @typedef {{file: File, plan: Plan, frame: number, selected: number | null}} Step
 */

/** @type {Step[]} */
const past = [];
/** @type {Step[]} */
const future = [];

/** @type {(file: File, plan: Plan) => void} */
export function amend(file, plan) {
  file.plan = plan;
  update({ edits: state.edits + 1 });
}

/**
 * Unlike `amend`, makes a step of its own.
 * @type {(file: File, plan: Plan) => void}
 */
export function edit(file, plan) {
  const place = file === state.file ? state : { frame: 0, selected: null };
  past.push({ file, plan: file.plan, frame: place.frame, selected: place.selected });
  future.length = 0;
  amend(file, plan);
}

/** @type {(from: Step[], to: Step[]) => void} */
function travel(from, to) {
  const step = from.pop();
  if (!step) return;
  const { file, plan, frame, selected } = step;
  to.push({ ...step, plan: file.plan });
  amend(file, plan);
  update({ file, frame, selected, playing: false });
}

export const undo = () => travel(past, future);
export const redo = () => travel(future, past);
export const canUndo = () => past.length > 0;
export const canRedo = () => future.length > 0;
