/** The faces of all files on one sheet, and those of the current file beside the viewer. */

import { viewFile } from "../control/navigation.js";
import { FILTERS, memoised, sureFirst } from "../model/plan.js";
import { state, update, watch } from "../model/state.js";
import { tally } from "../model/words.js";
import { cardDealer } from "./cards.js";
import { arrange, byId, fileLabel, make, setText } from "./dom.js";
import { pager } from "./pager.js";

/**
 * @typedef {import("./cards.js").Entry} Entry
 * @typedef {import("../model/state.js").File} File
 */

const SHEET_PAGE = 500;
const PANEL_PAGE = 120;

/** @type {(file: File, filter: string) => Entry[]} */
const entriesOf = (file, filter) =>
  sureFirst(file.plan)
    .filter(FILTERS[filter])
    .map((track) => ({ file, track }));

const groupOf = memoised((/** @type {File} */ file) => {
  const title = make("button", { title: file.name, onclick: () => viewFile(file) }, fileLabel(file.name));
  const cards = make("div", { className: "cards" });
  return { cards, element: make("section", { className: "group" }, title, cards) };
});

/** @type {(entries: Entry[], cards: HTMLElement[]) => void} */
function placeInGroups(entries, cards) {
  const files = [...new Set(entries.map(({ file }) => file))];
  for (const file of files)
    arrange(
      groupOf(file).cards,
      cards.filter((_, i) => entries[i].file === file),
    );
  arrange(
    byId("groups"),
    files.map((file) => groupOf(file).element),
  );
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
    });
  }
}

export function startSheet() {
  const deal = cardDealer();
  const pageOf = pager(byId("sheet-pager"), byId("groups"), SHEET_PAGE, draw);

  function draw() {
    const { view, files, filter } = state;
    if (view !== "sheet") return;
    const entries = pageOf(
      files.flatMap((file) =>
        file.plan.tracks.length || filter !== "all" ? entriesOf(file, filter) : [{ file }],
      ),
    );
    deal(entries, (cards) => placeInGroups(entries, cards));
  }
  startFilters();
  watch(["view", "edits", "file", "selected", "filter"], draw);
}

export function startSidePanel() {
  const deal = cardDealer();
  const pageOf = pager(byId("panel-pager"), byId("cards"), PANEL_PAGE, draw);

  function draw() {
    const { view, file } = state;
    if (view !== "viewer") return;
    deal(pageOf(entriesOf(file, "all")), (cards) => arrange(byId("cards"), cards));
    setText("face-count", file.plan.tracks.length);
    setText("face-summary", tally(file.plan.tracks));
  }
  watch(["view", "edits", "file", "selected"], draw);
}
