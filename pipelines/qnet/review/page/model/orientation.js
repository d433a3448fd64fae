/** Plans count stored pixels. The page shows pictures upright, and counts in shares of their sides. */

/**
 * @typedef {import("./plan.js").Box} Box
 * @typedef {{width: number, height: number, orientation?: string}} Geometry of a stored frame
 */

/**
 * Whether to exchange the axes, and then whether to reverse x and y.
 * @type {Record<string, boolean[]>}
 */
const TURNS = {
  identity: [false, false, false],
  "90r": [true, true, false],
  180: [false, true, true],
  "90l": [true, false, true],
  horiz: [false, true, false],
  vert: [false, false, true],
  "ul-lr": [true, false, false],
  "ur-ll": [true, true, true],
};

/** @type {(geometry: Geometry, box: Box) => Box} */
function exchanged(geometry, [x, y, width, height]) {
  const [exchange] = TURNS[geometry.orientation ?? "identity"];
  return exchange ? [y, x, height, width] : [x, y, width, height];
}

/** @type {(geometry: Geometry, box: Box) => Box} */
function reversed(geometry, [x, y, width, height]) {
  const [, reverseX, reverseY] = TURNS[geometry.orientation ?? "identity"];
  return [reverseX ? 1 - x - width : x, reverseY ? 1 - y - height : y, width, height];
}

/** @type {(geometry: Geometry, axis: number) => number} */
const side = (geometry, axis) => (axis % 2 ? geometry.height : geometry.width);

/** @type {(geometry: Geometry, stored: Box) => Box} */
export const toUpright = (geometry, stored) =>
  reversed(
    geometry,
    exchanged(
      geometry,
      stored.map((value, i) => value / side(geometry, i)),
    ),
  );

/** @type {(geometry: Geometry, upright: Box) => Box} */
export const toStored = (geometry, upright) =>
  exchanged(geometry, reversed(geometry, upright)).map((value, i) => value * side(geometry, i));

/**
 * The upright picture's width and height.
 * @param {Geometry} geometry
 */
export const uprightSize = (geometry) =>
  exchanged(geometry, [0, 0, geometry.width, geometry.height]).slice(2);
