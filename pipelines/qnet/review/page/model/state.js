/** What the page shows. Views watch the parts that they draw, and controls update them. */

/**
 * @typedef {import("./plan.js").Plan} Plan
 *
 * @typedef {object} File
 * @property {number} index the server's number for it
 * @property {string} name
 * @property {Plan} plan
 * @property {Plan} saved the plan that the server has
 * @property {string} revision the server's name for that
 *
 * @typedef {import("./moments.js").Moment & {file: File}} QueuedMoment
 * @typedef {{file: File, frame: number, geometry: import("./orientation.js").Geometry, bitmap: ImageBitmap}} Picture
 * @typedef {{text: string, kind: "failed" | "hint"}} Note
 * @typedef {{text: string, action: string, run?: () => void}} Alert
 */

export const state = {
  files: /** @type {File[]} */ ([]),
  /** Counts the changes to any file's plan. */
  edits: 0,
  saving: /** @type {"saved" | "saving" | "failed"} */ ("saved"),
  alert: /** @type {Alert | null} */ (null),

  view: /** @type {"sheet" | "viewer"} */ ("viewer"),
  dialog: /** @type {"copies" | "help" | null} */ (null),
  /** Which tracks the sheet lists. */
  filter: /** @type {string} */ ("all"),
  file: /** @type {File} */ ({}),
  frame: 0,
  /** The id of a track of that file. */
  selected: /** @type {number | null} */ (null),
  /** The last one visited. */
  moment: /** @type {QueuedMoment | null} */ (null),

  /** It lags behind `file` and `frame` while the server decodes. */
  picture: /** @type {Picture | null} */ (null),
  /** The longer side at which to fetch pictures, in pixels. */
  pictureSize: 0,
  /** Whether `picture` is out of date. */
  loading: true,
  pictureNote: /** @type {Note | null} */ (null),
  covers: true,
  playing: false,
  speed: 1,
  zoom: 1,
  timelineZoom: 1,
  /** The next drag makes a box, even on top of another. */
  drawing: false,
  /** How many boxes the server is following. */
  following: 0,
};

/** @typedef {keyof typeof state} Part */

/** @type {{parts: Part[], react: () => void}[]} */
const watchers = [];
/** @type {Set<string>} */
let changes = new Set();

function notify() {
  const changed = changes;
  changes = new Set();
  for (const { parts, react } of watchers) {
    if (parts.some((part) => changed.has(part))) react();
  }
}

/**
 * Watchers hear of it once the caller has returned.
 * @param {Partial<typeof state>} change
 */
export function update(change) {
  for (const [part, value] of Object.entries(change)) {
    if (state[/** @type {Part} */ (part)] === value) continue;
    if (changes.size === 0) queueMicrotask(notify);
    changes.add(part);
  }
  Object.assign(state, change);
}

/**
 * Calls `react` now, and whenever one of the parts has changed.
 * @type {(parts: Part[], react: () => void) => void}
 */
export function watch(parts, react) {
  watchers.push({ parts, react });
  react();
}

export const selectedTrack = () => state.file.plan.tracks.find((track) => track.id === state.selected);

/** A later page or frame may differ from the first, which the plan describes. */
export const currentGeometry = () =>
  state.picture?.file === state.file ? state.picture.geometry : state.file.plan;

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));
