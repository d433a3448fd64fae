/** The faces of all files on one sheet, and those of the current file beside the viewer. */

import { openFile } from "../control/navigation.js";
import { FILTERS } from "../model/plan.js";
import { state, update, watch } from "../model/state.js";
import { tally } from "../model/words.js";
import { showFace } from "../server/thumbnails.js";
import { cardList } from "./cards.js";
import { byId, make, setText } from "./dom.js";

/** @typedef {import("../model/state.js").File} File */

/**
 * The whole picture, for a file without tracks.
 * @type {(file: File, onclick: () => void) => HTMLElement}
 */
function emptyCard(file, onclick) {
  const face = make(
    "button",
    { className: "face", onclick },
    make("img", { alt: "" }),
    make("span", { className: "badge" }, "No face found"),
  );
  const card = make("div", { className: "card" }, face);
  showFace(card, { file, frame: 0, box: [0, 0, file.plan.width, file.plan.height] });
  return card;
}

/** @param {File} file */
function makeGroup(file) {
  const onclick = () => {
    openFile(file);
    update({ view: "viewer" });
  };
  const cards = make("div", { className: "cards" });
  const element = make(
    "section",
    { className: "group" },
    make("button", { title: file.name, onclick }, make("bdi", {}, file.name)),
    cards,
  );
  const drawCards = cardList(cards, file);

  function draw() {
    drawCards();
    if (!cards.firstChild) cards.append(emptyCard(file, onclick));
    for (const [name, isListed] of Object.entries(FILTERS))
      element.classList.toggle(`has-${name}`, file.plan.tracks.some(isListed));
  }
  return { element, draw };
}

function startFilters() {
  for (const [name, isListed] of Object.entries(FILTERS)) {
    const count = make("small");
    const button = make(
      "button",
      { onclick: () => update({ filter: name }) },
      name[0].toUpperCase() + name.slice(1),
      count,
    );
    byId("filters").append(button);
    watch(["edits", "filter"], () => {
      count.textContent = state.files
        .flatMap((file) => file.plan.tracks)
        .filter(isListed)
        .length.toLocaleString("en");
      button.setAttribute("aria-pressed", String(name === state.filter));
      byId("groups").dataset.filter = state.filter;
    });
  }
}

export function startSheet() {
  const groups = state.files.map(makeGroup);
  byId("groups").append(...groups.map(({ element }) => element));
  startFilters();
  watch(["view", "edits", "file", "selected"], () => {
    if (state.view === "sheet") groups.forEach(({ draw }) => draw());
  });
}

export function startSidePanel() {
  /** @type {() => void} */
  let drawCards;
  watch(["file"], () => {
    drawCards = cardList(byId("cards"), state.file);
  });
  watch(["view", "edits", "file", "selected"], () => {
    if (state.view !== "viewer") return;
    drawCards();
    setText("face-count", state.file.plan.tracks.length);
    setText("face-summary", tally(state.file.plan.tracks));
  });
}
