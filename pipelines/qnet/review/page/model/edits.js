/** The changes that a person can make to a track. Each gives a new one. */

import { boxAt, firstFrame, lastFrame } from "./plan.js";

/**
 * @typedef {import("./plan.js").Box} Box
 * @typedef {import("./plan.js").Keyframe} Keyframe
 * @typedef {import("./plan.js").Plan} Plan
 * @typedef {import("./plan.js").Track} Track
 */

/** @type {(frame: number, box: Box) => Keyframe} */
const keyframe = (frame, box) => ({ frame, box: box.map((value) => Math.round(value * 10) / 10) });

/** @type {(track: Track, change: Partial<Track>) => Track} */
const changed = (track, change) => ({ ...track, ...change, edited: true });

/** @type {(track: Track, frame: number) => Keyframe[]} */
const before = (track, frame) => track.keyframes.filter((key) => key.frame < frame);

/** @type {(track: Track, frame: number) => Keyframe[]} */
const after = (track, frame) => track.keyframes.filter((key) => key.frame > frame);

/** @param {Plan} plan */
export const unusedId = (plan) => plan.tracks.reduce((most, track) => Math.max(most, track.id), 0) + 1;

/** @type {(id: number, frame: number, box: Box) => Track} */
export const drawn = (id, frame, box) => ({
  id,
  hide: true,
  edited: true,
  keyframes: [keyframe(frame, box)],
});

/** @param {Track} track */
export const toggled = (track) => changed(track, { hide: !track.hide });

/** @type {(track: Track, frame: number, box: Box) => Track} */
export const withBox = (track, frame, box) =>
  changed(track, { keyframes: [...before(track, frame), keyframe(frame, box), ...after(track, frame)] });

/**
 * Cuts the track down to these frames, or holds its end boxes still until it reaches them.
 * @type {(track: Track, first: number, last: number) => Track}
 */
export function trimmed(track, first, last) {
  const ends = [...new Set([first, last])].map((frame) => keyframe(frame, boxAt(track, frame)));
  const between = after(track, first).filter((key) => key.frame < last);
  return changed(track, { keyframes: [ends[0], ...between, ...ends.slice(1)] });
}

/**
 * The part before `frame`, and the rest under a new id. The rest starts out hidden, since the
 * reason to split a spared track is that it has passed to someone else.
 * @type {(track: Track, frame: number, id: number) => Track[]}
 */
export const split = (track, frame, id) => [
  trimmed(track, firstFrame(track), frame - 1),
  { ...trimmed(track, frame, lastFrame(track)), id, hide: true },
];

/**
 * Takes those of the keyframes that lie beyond the track's ends.
 * @type {(track: Track, keyframes: Keyframe[]) => Track}
 */
export const extended = (track, keyframes) =>
  changed(track, {
    keyframes: [
      ...keyframes.filter((key) => key.frame < firstFrame(track)),
      ...track.keyframes,
      ...keyframes.filter((key) => key.frame > lastFrame(track)),
    ],
  });

/**
 * The plan with these tracks added, or in place of those with their ids.
 * @type {(plan: Plan, ...tracks: Track[]) => Plan}
 */
export const withTracks = (plan, ...tracks) => ({
  ...plan,
  tracks: [...new Map([...plan.tracks, ...tracks].map((track) => [track.id, track])).values()],
});
