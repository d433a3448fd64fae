/** Finds the frames at which a plan is most likely to be wrong. */

import {
  bestFrame,
  boxAt,
  firstFrame,
  inOrder,
  isWeak,
  lastFrame,
  memoised,
  nameOf,
  rateOf,
  sightings,
} from "./plan.js";

/**
 * @typedef {import("./plan.js").Box} Box
 * @typedef {import("./plan.js").Plan} Plan
 * @typedef {import("./plan.js").Track} Track
 *
 * @typedef {object} Moment
 * @property {number} frame
 * @property {number} risk
 * @property {string} title
 * @property {string} question what to look for
 * @property {number} [id] of the track to look at
 */

/** A face that may show comes before a cover that may be needless. */
const RISK = {
  sparedCrossing: 6,
  sparedGap: 5,
  looseEnd: 4,
  nothingFound: 3,
  strayCover: 3,
  edge: 2,
  gap: 2,
  weak: 1,
  crossing: 0,
};
export const URGENT = RISK.nothingFound;

const LONG_GAP_SECONDS = 0.5;
const CROSSING_LOOKS_A_SECOND = 5;
const CROSSING_OVERLAP = 0.1;
/** Shares of a box that are in the picture. */
const MOSTLY_GONE = 0.55;
const ALL_INSIDE = 0.95;

/**
 * The share of the smaller box that lies in the other.
 * @type {(a: Box, b: Box) => number}
 */
function overlap(a, b) {
  const width = Math.min(a[0] + a[2], b[0] + b[2]) - Math.max(a[0], b[0]);
  const height = Math.min(a[1] + a[3], b[1] + b[3]) - Math.max(a[1], b[1]);
  return width > 0 && height > 0 ? (width * height) / Math.min(a[2] * a[3], b[2] * b[3]) : 0;
}

/**
 * The uncovered frames next to a track, unless a cut or the picture's edge explains them.
 * @type {(plan: Plan, track: Track) => Moment[]}
 */
function looseEnds(plan, track) {
  const ends = [
    { frame: firstFrame(track) - 1, cut: firstFrame(track), verb: "appears", side: "before" },
    { frame: lastFrame(track) + 1, cut: lastFrame(track) + 1, verb: "vanishes", side: "after" },
  ];
  return ends.flatMap(({ frame, cut, verb, side }) => {
    const inside = overlap(boxAt(track, frame), [0, 0, plan.width, plan.height]);
    if (cut <= 0 || cut >= plan.frames || plan.cuts?.includes(cut) || inside < MOSTLY_GONE) return [];
    return {
      frame,
      id: track.id,
      risk: (inside > ALL_INSIDE ? RISK.looseEnd : RISK.edge) + (track.score ?? 1) / 2,
      title: `${nameOf(track)} ${verb} ${inside > ALL_INSIDE ? "mid-picture" : "at the edge"}`,
      question: `Does it show ${side} its cover?`,
    };
  });
}

/** @type {(plan: Plan, track: Track) => Moment[]} */
function gaps(plan, track) {
  const seen = sightings(track);
  return seen.slice(1).flatMap(([found], i) => {
    const lost = seen[i][1];
    const seconds = (found - lost - 1) / rateOf(plan);
    if (seconds < LONG_GAP_SECONDS) return [];
    return {
      frame: track.hide ? (lost + found) >> 1 : found,
      id: track.id,
      risk: (track.hide ? RISK.gap : RISK.sparedGap) + seconds / (seconds + 1),
      title: `${nameOf(track)} is lost for ${seconds.toFixed(1)} s`,
      question: track.hide ? "Does the cover stay on it?" : "Is it still the person you spared?",
    };
  });
}

/** @type {(plan: Plan, track: Track) => Moment[]} */
function doubtsOf(plan, track) {
  if (isWeak(track) && !track.edited) {
    const title = `${nameOf(track)} is a weak sighting`;
    return [
      {
        frame: bestFrame(track),
        id: track.id,
        risk: RISK.weak,
        title,
        question: "Is it a face, and covered whole?",
      },
    ];
  }
  if (!plan.duration) return [];
  return [...gaps(plan, track), ...(track.hide ? looseEnds(plan, track) : [])];
}

/**
 * The frame of deepest overlap, for each time that the two meet.
 * @type {(plan: Plan, a: Track, b: Track) => number[]}
 */
function meetings(plan, a, b) {
  const step = Math.ceil(rateOf(plan) / CROSSING_LOOKS_A_SECOND);
  const last = Math.min(lastFrame(a), lastFrame(b));
  const frames = [];
  let deepest = 0;
  for (let frame = Math.max(firstFrame(a), firstFrame(b)); frame <= last; frame += step) {
    const depth = overlap(boxAt(a, frame), boxAt(b, frame));
    if (depth === 0) {
      deepest = 0;
    } else if (depth > Math.max(deepest, CROSSING_OVERLAP)) {
      if (deepest) frames.pop();
      frames.push(frame);
      deepest = depth;
    }
  }
  return frames;
}

/** @type {(plan: Plan, a: Track, b: Track) => Moment[]} */
function crossingsOf(plan, a, b) {
  const [one, other] = a.hide && !b.hide ? [b, a] : [a, b];
  if (!other.hide || isWeak(one) || (one.hide && (!plan.duration || isWeak(other)))) return [];
  const title = `${nameOf(one)} ${plan.duration ? "crosses" : "overlaps"} ${nameOf(other).toLowerCase()}`;
  const doubt = one.hide
    ? { id: one.id, risk: RISK.crossing, question: "Do both stay covered?" }
    : isWeak(other)
      ? { id: other.id, risk: RISK.strayCover, question: "A stray cover on the spared face?" }
      : { id: one.id, risk: RISK.sparedCrossing, question: "Does only the spared person show?" };
  return meetings(plan, one, other).map((frame) => ({ frame, title, ...doubt }));
}

/** An edit changes few tracks, so each keeps its crossings with those that start after it. */
const knownCrossings = memoised(() => /** @type {WeakMap<Track, Moment[]>} */ (new WeakMap()));

/** @param {Plan} plan */
function crossings(plan) {
  const tracks = inOrder(plan);
  return tracks.flatMap((track, i) => {
    const known = knownCrossings(track);
    const moments = [];
    for (let j = i + 1; j < tracks.length && firstFrame(tracks[j]) <= lastFrame(track); j++) {
      const found = known.get(tracks[j]) ?? crossingsOf(plan, track, tracks[j]);
      if (plan.duration) known.set(tracks[j], found);
      moments.push(...found);
    }
    return moments;
  });
}

/**
 * The gravest doubt about each frame that has any.
 * @type {(plan: Plan) => Moment[]}
 */
export const momentsOf = memoised((/** @type {Plan} */ plan) => {
  if (plan.tracks.length === 0) {
    return [{ frame: 0, risk: RISK.nothingFound, title: "No face found", question: "Is anyone in it?" }];
  }
  const doubts = [...plan.tracks.flatMap((track) => doubtsOf(plan, track)), ...crossings(plan)];
  doubts.sort((a, b) => a.risk - b.risk);
  return [...new Map(doubts.map((moment) => [moment.frame, moment])).values()];
});
