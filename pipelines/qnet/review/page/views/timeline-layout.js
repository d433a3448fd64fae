/** Where the timeline puts frames and tracks. */

import { clamp, firstFrame, inOrder, isWeak, lastFrame, memoised } from "../model/plan.js";

/**
 * @typedef {import("../model/plan.js").Plan} Plan
 * @typedef {import("../model/plan.js").Track} Track
 * @typedef {{track: Track, x: number, y: number, width: number, height: number}} Bar
 * @typedef {ReturnType<typeof layOut>} Layout
 */

export const RULER_HEIGHT = 34;
export const MIN_BAR_WIDTH = 2;
const MARGIN = 16;
const MAX_LANE_HEIGHT = 26;
/** A weak track's lane over another's. */
const WEAK_HEIGHT = 0.3;

/**
 * Each track takes the first lane that is free.
 * @param {Track[]} tracks in order
 * @param {number} top
 * @param {number} thickness
 */
function pack(tracks, top, thickness) {
  /** @type {number[]} */
  const ends = [];
  const placed = tracks.map((track) => {
    const free = ends.findIndex((end) => end < firstFrame(track));
    const lane = free < 0 ? ends.length : free;
    ends[lane] = lastFrame(track);
    return { track, top: top + lane * thickness, thickness };
  });
  return { placed, bottom: top + ends.length * thickness };
}

const lanesOf = memoised((/** @type {Plan} */ plan) => {
  const tracks = inOrder(plan);
  const sure = pack(
    tracks.filter((track) => !isWeak(track)),
    0,
    1,
  );
  const weak = pack(tracks.filter(isWeak), sure.bottom, WEAK_HEIGHT);
  return { placed: [...sure.placed, ...weak.placed], count: weak.bottom };
});

/**
 * @param {Plan} plan
 * @param {{width: number, height: number}} size
 * @param {number} start the frame at the left margin
 * @param {number} length how many frames are in view
 */
export function layOut(plan, { width, height }, start, length) {
  const frameWidth = (width - 2 * MARGIN) / length;
  /**
   * Of the frame's left edge.
   * @param {number} frame
   */
  const xOf = (frame) => MARGIN + (frame - start) * frameWidth;
  /** @param {number} x */
  const frameAt = (x) => clamp(Math.floor(start + (x - MARGIN) / frameWidth), 0, plan.frames - 1);

  const { placed, count } = lanesOf(plan);
  const laneHeight = Math.min((height - RULER_HEIGHT - 6) / count, MAX_LANE_HEIGHT);
  const bars = placed
    .filter(({ track }) => lastFrame(track) >= frameAt(0) && firstFrame(track) <= frameAt(width))
    .map(({ track, top, thickness }) => ({
      track,
      x: xOf(firstFrame(track)),
      y: RULER_HEIGHT + top * laneHeight,
      width: Math.max((lastFrame(track) + 1 - firstFrame(track)) * frameWidth, MIN_BAR_WIDTH),
      height: Math.max(thickness * laneHeight * 0.82, 1),
    }));
  return { width, height, frameWidth, xOf, frameAt, bars };
}
