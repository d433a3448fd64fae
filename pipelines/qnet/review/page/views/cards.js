/** A card for each track of a file: its best face, its times, and whether it is hidden. */

import { toggle } from "../control/editing.js";
import { seek, select, viewFile } from "../control/navigation.js";
import { bestFrame, boxAt, isWeak, nameOf } from "../model/plan.js";
import { state } from "../model/state.js";
import { timesOf } from "../model/words.js";
import { showFace } from "../server/thumbnails.js";
import { icon, make, tintOf } from "./dom.js";

/**
 * @typedef {import("../model/plan.js").Track} Track
 * @typedef {import("../model/state.js").File} File
 * @typedef {{file: File, track?: Track}} Entry
 */

/** @param {File} file */
function makeCard(file) {
  const badge = make("span", { className: "badge" });
  const face = make("button", { className: "face" }, make("img", { alt: "" }), badge);
  const caption = make("button", { className: "caption", title: "See it in the viewer" });
  const element = make("div", {}, face, caption);
  /** @type {Track} */
  let track;

  face.onclick = () => {
    select(file, track);
    toggle(track);
  };
  caption.onclick = () => {
    select(file, track);
    seek(bestFrame(track));
    viewFile(file);
  };

  /** @param {Track} changed */
  function draw(changed) {
    if (changed === track) return;
    track = changed;
    element.className = `card ${tintOf(track)}`;
    element.dataset.id = String(track.id);
    face.title = face.ariaLabel = `${track.hide ? "Spare" : "Hide"} ${nameOf(track).toLowerCase()}`;
    badge.replaceChildren(icon(track.hide ? "hidden" : "spared"), track.hide ? "Hidden" : "Spared");
    caption.replaceChildren(
      make("b", {}, nameOf(track)),
      make("small", {}, track.edited ? "edited" : isWeak(track) ? "weak" : ""),
      make("small", { className: "times" }, timesOf(file.plan, track)),
    );
    showFace(element, { file, frame: bestFrame(track), box: boxAt(track, bestFrame(track)) });
  }
  return { element, draw };
}

/**
 * The whole picture, for a file without tracks.
 * @param {File} file
 */
function makeEmptyCard(file) {
  const badge = make("span", { className: "badge" }, "No face found");
  const face = make(
    "button",
    { className: "face", onclick: () => viewFile(file) },
    make("img", { alt: "" }),
    badge,
  );
  const element = make("div", { className: "card" }, face);
  showFace(element, { file, frame: 0, box: [0, 0, file.plan.width, file.plan.height] });
  return { element, draw() {} };
}

/**
 * Gives the function that has `place` put cards on the page. It reuses those of its last call.
 * @returns {(entries: Entry[], place: (cards: HTMLElement[]) => void) => void}
 */
export function cardDealer() {
  /** @type {Map<string, ReturnType<typeof makeCard>>} */
  let cards = new Map();
  /** @type {HTMLElement | undefined} */
  let marked;

  return (entries, place) => {
    const earlier = cards;
    cards = new Map();
    place(
      entries.map(({ file, track }) => {
        const key = `${file.index}/${track?.id}`;
        const card = earlier.get(key) ?? (track ? makeCard(file) : makeEmptyCard(file));
        cards.set(key, card);
        if (track) card.draw(track);
        return card.element;
      }),
    );

    const selected = cards.get(`${state.file.index}/${state.selected}`)?.element;
    marked?.classList.remove("selected");
    selected?.classList.add("selected");
    if (selected !== marked) selected?.scrollIntoView({ block: "nearest" });
    marked = selected;
  };
}
