/** Fetches the current file's frames in the order asked for, and remembers the latest. */

import { state } from "../model/state.js";
import { fetchFrame } from "./api.js";

/** @typedef {import("./api.js").Frame} Frame */

const REMEMBERED = 100;

/** @type {Map<string, Promise<Frame>>} */
const frames = new Map();
/**
 * A request that overtook another would make the decoder seek back.
 * @type {Promise<unknown>}
 */
let queue = Promise.resolve();

/**
 * Names all that a frame's pixels depend on.
 * @param {number} frame
 */
export const keyOf = (frame) =>
  [state.file.index, frame, state.pictureSize, state.covers && state.file.revision].join();

/** @param {number} frame */
export const isLoaded = (frame) => frames.has(keyOf(frame));

/** @type {(frame: number) => Promise<Frame>} */
export function loadFrame(frame) {
  const key = keyOf(frame);
  const { file, pictureSize, covers } = state;
  const loading = frames.get(key) ?? queue.then(() => fetchFrame(file, frame, pictureSize, covers));
  if (!frames.delete(key)) queue = loading.catch(() => frames.delete(key));
  frames.set(key, loading);
  if (frames.size > REMEMBERED) frames.delete(frames.keys().next().value);
  return loading;
}
