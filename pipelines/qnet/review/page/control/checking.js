/** The queue of moments to check, over all files. */

import { momentsOf } from "../model/moments.js";
import { memoised } from "../model/plan.js";
import { state, update } from "../model/state.js";
import { edit } from "./history.js";
import { openFile, seek } from "./navigation.js";

/**
 * @typedef {import("../model/plan.js").Plan} Plan
 * @typedef {import("../model/state.js").QueuedMoment} QueuedMoment
 */

/**
 * The server passes this member on unread, so it may be anything.
 * @param {Plan} plan
 */
const checkedOf = (plan) => (Array.isArray(plan.checked) ? plan.checked : []);

export const uncheckedOf = memoised((/** @type {Plan} */ plan) => {
  const checked = new Set(checkedOf(plan));
  return momentsOf(plan).filter(({ frame }) => !checked.has(frame));
});

/** @type {(a: QueuedMoment, b: QueuedMoment) => number} */
const compare = (a, b) => b.risk - a.risk || a.file.index - b.file.index || a.frame - b.frame;

let sorted = { edits: -1, moments: /** @type {QueuedMoment[]} */ ([]) };

/** The gravest first. */
export function queue() {
  if (sorted.edits !== state.edits) {
    const moments = state.files
      .flatMap((file) => uncheckedOf(file.plan).map((moment) => ({ ...moment, file })))
      .sort(compare);
    sorted = { edits: state.edits, moments };
  }
  return sorted.moments;
}

/** @param {QueuedMoment} moment */
export const isCurrent = ({ file, frame }) => file === state.moment?.file && frame === state.moment.frame;

/** @param {QueuedMoment | undefined} moment */
export function visit(moment) {
  if (!moment) return;
  openFile(moment.file);
  seek(moment.frame);
  update({ moment, selected: moment.id ?? null, view: "viewer" });
}

/** @param {number} step 1 or -1 */
export function stepMoment(step) {
  const { moment: current } = state;
  const moments = step > 0 ? queue() : [...queue()].reverse();
  visit(
    moments.find((moment) => current && !isCurrent(moment) && compare(moment, current) * step > 0) ??
      moments[0],
  );
}

/** Only what is on the screen can be approved. */
export function canApprove() {
  const { moment, picture, file, view } = state;
  return (
    view === "viewer" && moment?.file === file && picture?.file === file && picture.frame === state.frame
  );
}

export function approve() {
  if (!state.moment) return;
  const { file, frame } = state.moment;
  edit(file, { ...file.plan, checked: [...new Set([...checkedOf(file.plan), frame])].sort((a, b) => a - b) });
  if (queue().length) stepMoment(1);
  else update({ moment: null });
}
