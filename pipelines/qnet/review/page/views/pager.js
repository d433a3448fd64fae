/** Shows a long list of faces a page at a time, since an hour can have ten thousand. */

import { state } from "../model/state.js";
import { icon, make } from "./dom.js";

/** @typedef {import("./cards.js").Entry} Entry */

/**
 * Gives the function that picks the current page of a list. A new selection turns to its page.
 * @param {HTMLElement} holder of the buttons
 * @param {HTMLElement} scroller
 * @param {number} size of a page
 * @param {() => void} redraw
 * @returns {(entries: Entry[]) => Entry[]}
 */
export function pager(holder, scroller, size, redraw) {
  let page = 0;
  let lastSelection = "";

  /** @type {(step: number, name: string, label: string) => HTMLButtonElement} */
  const turner = (step, name, label) => {
    const onclick = () => {
      page += step;
      redraw();
      scroller.scrollTop = 0;
    };
    return make("button", { title: label, ariaLabel: label, onclick }, icon(name));
  };
  const back = turner(-1, "back", "Previous page");
  const forward = turner(1, "forward", "Next page");
  const range = make("span");
  holder.append(back, range, forward);

  return (entries) => {
    const selection = `${state.file.index}/${state.selected}`;
    if (selection !== lastSelection) {
      const index = entries.findIndex(
        ({ file, track }) => file === state.file && track?.id === state.selected,
      );
      if (index >= 0) page = Math.floor(index / size);
    }
    lastSelection = selection;

    const pages = Math.max(Math.ceil(entries.length / size), 1);
    page = Math.min(page, pages - 1);
    holder.hidden = pages === 1;
    back.disabled = page === 0;
    forward.disabled = page === pages - 1;
    range.textContent = `${page + 1} / ${pages}`;
    return entries.slice(page * size, (page + 1) * size);
  };
}
