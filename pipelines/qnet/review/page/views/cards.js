/** A card for each track of a file: its best face, its times, and whether it is hidden. */

import { toggle } from "../control/editing.js";
import { seek, select } from "../control/navigation.js";
import { bestFrame, boxAt, inOrder, isWeak, nameOf } from "../model/plan.js";
import { state, update } from "../model/state.js";
import { timesOf } from "../model/words.js";
import { showFace } from "../server/thumbnails.js";
import { arrange, icon, make, tintOf } from "./dom.js";

/**
 * @typedef {import("../model/plan.js").Track} Track
 * @typedef {import("../model/state.js").File} File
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
    update({ view: "viewer" });
  };

  /** @param {Track} changed */
  function draw(changed) {
    if (changed === track) return;
    track = changed;
    element.className = `card ${tintOf(track)} ${isWeak(track) ? "is-weak" : ""}`;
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
 * Gives the function that brings the cards in `container` up to date.
 * @type {(container: HTMLElement, file: File) => () => void}
 */
export function cardList(container, file) {
  /** @type {Map<number, ReturnType<typeof makeCard>>} */
  const cards = new Map();
  /** @type {Track[] | undefined} */
  let drawn;
  /** @type {HTMLElement | undefined} */
  let marked;

  return () => {
    if (drawn !== file.plan.tracks) {
      drawn = file.plan.tracks;
      arrange(
        container,
        inOrder(file.plan).map((track) => {
          const card = cards.get(track.id) ?? makeCard(file);
          cards.set(track.id, card);
          card.draw(track);
          return card.element;
        }),
      );
    }
    const selected =
      file === state.file && state.selected !== null ? cards.get(state.selected)?.element : undefined;
    marked?.classList.remove("selected");
    selected?.classList.add("selected");
    if (selected !== marked) selected?.scrollIntoView({ block: "nearest" });
    marked = selected;
  };
}
