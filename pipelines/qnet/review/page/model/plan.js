/** A plan as its file has it, and what can be read from it. Plans and tracks are never changed in place. */

/**
 * @typedef {number[]} Box x, y, width and height
 * @typedef {number[]} Span the first frame and the last
 * @typedef {{frame: number, box: Box}} Keyframe
 *
 * @typedef {object} Track
 * @property {number} id
 * @property {boolean} hide
 * @property {Keyframe[]} keyframes
 * @property {boolean} [edited]
 * @property {number} [score] absent if a person drew the track
 * @property {number} [best]
 * @property {Span[]} [seen]
 *
 * @typedef {object} Plan
 * @property {number} width
 * @property {number} height
 * @property {number} frames
 * @property {Track[]} tracks
 * @property {number} [duration]
 * @property {string} [orientation]
 * @property {number[]} [cuts]
 * @property {number[]} [checked] the frames that a person has approved
 */

/** Below this, the detector never took the track for a face. */
const SURE_SCORE = 0.6;

/** @type {(value: number, low: number, high: number) => number} */
export const clamp = (value, low, high) => Math.max(low, Math.min(value, high));

/** @param {Track} track */
export const firstFrame = (track) => track.keyframes[0].frame;

/** @param {Track} track */
export const lastFrame = (track) => track.keyframes[track.keyframes.length - 1].frame;

/** @type {(track: Track, frame: number) => boolean} */
export const spans = (track, frame) => firstFrame(track) <= frame && frame <= lastFrame(track);

/** @param {Track} track */
export const bestFrame = (track) => clamp(track.best ?? 0, firstFrame(track), lastFrame(track));

/** @param {Track} track */
export const isDrawn = (track) => !track.score;

/** @param {Track} track */
export const isWeak = (track) => !isDrawn(track) && Number(track.score) < SURE_SCORE;

/** @param {Track} track */
export const nameOf = (track) => `${isDrawn(track) ? "Box" : "Face"} ${track.id}`;

/** @type {Record<string, (track: Track) => boolean>} */
export const FILTERS = {
  all: () => true,
  hidden: (track) => track.hide,
  spared: (track) => !track.hide,
  weak: isWeak,
};

/**
 * Frames in a second. Pages go by at one.
 * @param {Plan} plan
 */
export const rateOf = (plan) => (plan.duration ? plan.frames / plan.duration : 1);

export const inOrder = memoised((/** @type {Plan} */ plan) =>
  [...plan.tracks].sort((a, b) => firstFrame(a) - firstFrame(b) || a.id - b.id),
);

/** As the sheet lists them: the people first, and then what may be no face at all. */
export const sureFirst = memoised((/** @type {Plan} */ plan) =>
  [...inOrder(plan)].sort((a, b) => Number(isWeak(a)) - Number(isWeak(b))),
);

/**
 * Before the track and after it, the box at its nearer end.
 * @type {(track: Track, frame: number) => Box}
 */
export function boxAt({ keyframes }, frame) {
  let low = 0;
  let high = keyframes.length - 1;
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (keyframes[middle].frame <= frame) low = middle;
    else high = middle;
  }
  const from = keyframes[low];
  const to = keyframes[high];
  const share = low === high ? 0 : clamp((frame - from.frame) / (to.frame - from.frame), 0, 1);
  return from.box.map((value, i) => value + (to.box[i] - value) * share);
}

/**
 * Where the detector saw the face, within what is left of the track.
 * @type {(track: Track) => Span[]}
 */
export function sightings(track) {
  return (track.seen ?? [])
    .map(([first, last]) => [Math.max(first, firstFrame(track)), Math.min(last, lastFrame(track))])
    .filter(([first, last]) => first <= last);
}

/**
 * Remembers the result for each plan or track, for as long as that lives.
 * @template {object} Key, Result
 * @param {(key: Key) => Result} compute
 * @returns {(key: Key) => Result}
 */
export function memoised(compute) {
  const results = new WeakMap();
  return (key) => {
    if (!results.has(key)) results.set(key, compute(key));
    return results.get(key);
  };
}
