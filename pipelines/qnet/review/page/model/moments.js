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
const RISK = { sparedCrossing: 6, sparedGap: 5, looseEnd: 4, nothingFound: 3, gap: 2, weak: 1, crossing: 0 };
export const URGENT = RISK.nothingFound;

const LONG_GAP_SECONDS = 0.5;
const CROSSING_LOOKS_A_SECOND = 5;
/** The share of the smaller box that the other must overlap. */
const CROSSING_OVERLAP = 0.1;

/** @type {(plan: Plan, box: Box) => boolean} */
const touchesEdge = (plan, [x, y, width, height]) =>
  x <= 0 || y <= 0 || x + width >= plan.width || y + height >= plan.height;

/**
 * The uncovered frames next to a track that no cut or edge explains.
 * @type {(plan: Plan, track: Track) => Moment[]}
 */
function looseEnds(plan, track) {
  const ends = [
    {
      frame: firstFrame(track) - 1,
      cut: firstFrame(track),
      verb: "appears",
      question: "Does it show before its cover?",
    },
    {
      frame: lastFrame(track) + 1,
      cut: lastFrame(track) + 1,
      verb: "vanishes",
      question: "Does it show after its cover?",
    },
  ];
  return ends
    .filter(({ cut }) => cut > 0 && cut < plan.frames && !plan.cuts?.includes(cut))
    .filter(({ frame }) => !touchesEdge(plan, boxAt(track, frame)))
    .map(({ frame, verb, question }) => ({
      frame,
      question,
      id: track.id,
      risk: RISK.looseEnd + (track.score ?? 1) / 2,
      title: `${nameOf(track)} ${verb} mid-picture`,
    }));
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

/** @type {(a: Box, b: Box) => number} */
function overlap(a, b) {
  const width = Math.min(a[0] + a[2], b[0] + b[2]) - Math.max(a[0], b[0]);
  const height = Math.min(a[1] + a[3], b[1] + b[3]) - Math.max(a[1], b[1]);
  return width > 0 && height > 0 ? (width * height) / Math.min(a[2] * a[3], b[2] * b[3]) : 0;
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
  const spared = [a, b].find((track) => !track.hide);
  if (!spared && (!plan.duration || isWeak(a) || isWeak(b))) return [];
  const [one, other] = spared === b ? [b, a] : [a, b];
  return meetings(plan, a, b).map((frame) => ({
    frame,
    id: one.id,
    risk: spared ? RISK.sparedCrossing : RISK.crossing,
    title: `${nameOf(one)} ${plan.duration ? "crosses" : "overlaps"} ${nameOf(other).toLowerCase()}`,
    question: spared ? "Does only the spared person show?" : "Do both stay covered?",
  }));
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
