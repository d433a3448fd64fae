/** Times and counts, as the page words them. */

import { firstFrame, lastFrame, rateOf } from "./plan.js";

/**
 * @typedef {import("./plan.js").Plan} Plan
 * @typedef {import("./plan.js").Track} Track
 */

/** @param {number} count */
export const figure = (count) => count.toLocaleString("en");

/** @type {(count: number, noun: string, plural?: string) => string} */
export const counted = (count, noun, plural = `${noun}s`) =>
  `${figure(count)} ${count === 1 ? noun : plural}`;

/**
 * Such as 0:07.2 or 1:02:07.
 * @type {(seconds: number, decimals?: number) => string}
 */
export function clock(seconds, decimals = 0) {
  const [whole, fraction] = seconds.toFixed(3).split(".");
  const hours = Math.floor(Number(whole) / 3600);
  const minutes = String(Math.floor(Number(whole) / 60) % 60);
  const rest = String(Number(whole) % 60).padStart(2, "0");
  const start = hours ? `${hours}:${minutes.padStart(2, "0")}` : minutes;
  return `${start}:${rest}${decimals ? "." : ""}${fraction.slice(0, decimals)}`;
}

/**
 * A time, a page, or nothing for a single picture.
 * @type {(plan: Plan, frame: number, decimals?: number) => string}
 */
export function placeOf(plan, frame, decimals = 1) {
  if (plan.frames === 1) return "";
  return plan.duration ? clock(frame / rateOf(plan), decimals) : `page ${frame + 1}`;
}

/** @type {(plan: Plan, track: Track) => string} */
export function timesOf(plan, track) {
  const decimals = Number(plan.duration) < 60 ? 1 : 0;
  const ends = [firstFrame(track), lastFrame(track)].map((frame) => placeOf(plan, frame, decimals));
  return [...new Set(ends)].join("–");
}

/** @param {Track[]} tracks */
export function tally(tracks) {
  const spared = tracks.filter((track) => !track.hide).length;
  const hidden = `${figure(tracks.length - spared)} hidden`;
  return spared ? `${hidden}, ${figure(spared)} spared` : hidden;
}
