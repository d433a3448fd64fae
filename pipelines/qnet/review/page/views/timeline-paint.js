/** Paints the timeline: a ruler with the moments to check, a bar for each track, and the playhead. */

import { uncheckedOf } from "../control/checking.js";
import { URGENT } from "../model/moments.js";
import { isDrawn, rateOf, sightings } from "../model/plan.js";
import { state } from "../model/state.js";
import { clock } from "../model/words.js";
import { MIN_BAR_WIDTH, RULER_HEIGHT } from "./timeline-layout.js";

/**
 * @typedef {import("./timeline-layout.js").Bar} Bar
 * @typedef {import("./timeline-layout.js").Layout} Layout
 * @typedef {CanvasRenderingContext2D} Context
 */

const TICK_SECONDS = [0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600];
const TICK_SPACING = 70;

const style = getComputedStyle(document.body);
const colours = Object.fromEntries(
  ["well", "line", "text", "muted", "hidden", "spared", "risk"].map((name) => [
    name,
    style.getPropertyValue(`--${name}`),
  ]),
);

/** @type {(context: Context, layout: Layout) => void} */
function paintRuler(context, { width, height, frameWidth, xOf, frameAt }) {
  const { plan } = state.file;
  const rate = rateOf(plan);
  const least = Math.max(TICK_SPACING / frameWidth, 1) / rate;
  const step = TICK_SECONDS.find((seconds) => seconds >= least) ?? Math.ceil(least / 3600) * 3600;
  for (let i = Math.floor(frameAt(0) / rate / step); i * step * rate <= frameAt(width); i++) {
    const x = Math.round(xOf(i * step * rate));
    context.fillStyle = colours.line;
    context.fillRect(x, 6, 1, height);
    context.fillStyle = colours.muted;
    const label = plan.duration ? clock(i * step, step < 1 ? 1 : 0) : String(i * step + 1);
    if (x + 5 + context.measureText(label).width < width) context.fillText(label, x + 5, 12);
  }
  for (const cut of plan.cuts ?? []) context.fillRect(Math.round(xOf(cut)), RULER_HEIGHT - 14, 1, height);
}

/** @type {(context: Context, layout: Layout) => void} */
function paintMoments(context, { xOf, width }) {
  // An hour has many to a pixel, of which the gravest shows.
  const risks = new Map();
  for (const { frame, risk } of uncheckedOf(state.file.plan)) {
    const x = Math.round(xOf(frame + 0.5));
    if (x >= 0 && x <= width) risks.set(x, Math.max(risk, risks.get(x) ?? 0));
  }
  for (const [x, risk] of [...risks].sort((a, b) => a[1] - b[1])) {
    context.fillStyle = risk >= URGENT ? colours.risk : colours.muted;
    context.beginPath();
    context.arc(x, RULER_HEIGHT - 8, 2.5, 0, 2 * Math.PI);
    context.fill();
  }
}

/**
 * It is solid where the face was seen, and faint where it was only followed.
 * @type {(context: Context, layout: Layout, bar: Bar) => void}
 */
function paintBar(context, { xOf, frameWidth }, { track, x, y, width, height }) {
  context.fillStyle = track.hide ? colours.hidden : colours.spared;
  context.globalAlpha = isDrawn(track) ? 0.85 : 0.4;
  context.fillRect(x, y, width, height);
  context.globalAlpha = 0.75;
  for (const [first, last] of width > MIN_BAR_WIDTH ? sightings(track) : [])
    context.fillRect(xOf(first), y, (last + 1 - first) * frameWidth, height);
  context.globalAlpha = 1;

  const label = String(track.id);
  if (height >= 11 && x + width - Math.max(x, 0) > 12 + 7 * label.length) {
    context.fillStyle = track.hide ? colours.text : colours.well;
    context.fillText(label, Math.max(x, 0) + 7, y + height / 2 + 1);
  }
  if (track.id === state.selected) {
    context.fillStyle = context.strokeStyle = colours.text;
    context.strokeRect(x + 0.5, y + 0.5, width - 1, height - 1);
    for (const end of [x, x + width - 3]) context.fillRect(end, y, 3, height);
  }
}

/** @type {(context: Context, layout: Layout) => void} */
export function paintTracks(context, layout) {
  context.clearRect(0, 0, layout.width, layout.height);
  context.font = `500 10.5px ${style.fontFamily}`;
  context.textBaseline = "middle";
  paintRuler(context, layout);
  paintMoments(context, layout);
  for (const bar of layout.bars) paintBar(context, layout, bar);
}

/** @type {(context: Context, layout: Layout) => void} */
export function paintPlayhead(context, { xOf, height }) {
  const x = Math.round(xOf(state.frame + 0.5));
  context.fillStyle = colours.text;
  context.fill(new Path2D(`M${x - 6} 0h12v4l-5 5V${height}h-2V9l-5-5z`));
}
