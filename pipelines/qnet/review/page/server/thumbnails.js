/** Fetches the pictures of faces as they scroll into view. */

import { fetchFace } from "./api.js";

/**
 * @typedef {import("../model/plan.js").Box} Box
 * @typedef {import("../model/state.js").File} File
 * @typedef {{file: File, frame: number, box: Box}} Face
 */

/** More would use up the browser's connections, and stall the viewer. */
const AT_ONCE = 2;

/** @type {WeakMap<Element, Face>} */
const faces = new WeakMap();
/**
 * Addresses of the pictures fetched so far.
 * @type {Map<string, string>}
 */
const addresses = new Map();
/** @type {Map<Element, Face>} */
const waiting = new Map();
let running = 0;

/** @param {Face} face */
const keyOf = ({ file, frame, box }) => [file.index, frame, box].join();

/** @type {(holder: Element, address: string) => void} */
const fill = (holder, address) => holder.querySelector("img")?.setAttribute("src", address);

async function fetchNext() {
  if (running === AT_ONCE || waiting.size === 0) return;
  // In order of frame, the decoder seldom has to seek.
  const [[holder, face]] = [...waiting].sort(
    ([, a], [, b]) => a.file.index - b.file.index || a.frame - b.frame,
  );
  waiting.delete(holder);
  observer.unobserve(holder);
  running++;
  try {
    const address =
      addresses.get(keyOf(face)) ?? URL.createObjectURL(await fetchFace(face.file, face.frame, face.box));
    addresses.set(keyOf(face), address);
    if (faces.get(holder) === face) fill(holder, address);
  } catch (error) {
    holder.querySelector("img")?.setAttribute("title", String(error));
  }
  running--;
  fetchNext();
}

const observer = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) {
    const face = faces.get(target);
    if (face && isIntersecting) waiting.set(target, face);
    else waiting.delete(target);
  }
  for (let i = 0; i < AT_ONCE; i++) fetchNext();
});

/**
 * Has the image inside `holder` show the face.
 * @type {(holder: Element, face: Face) => void}
 */
export function showFace(holder, face) {
  faces.set(holder, face);
  waiting.delete(holder);
  observer.unobserve(holder);
  const address = addresses.get(keyOf(face));
  if (address) fill(holder, address);
  else observer.observe(holder);
}
