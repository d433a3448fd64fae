/** The list of moments to check. */

import { isCurrent, queue, visit } from "../control/checking.js";
import { URGENT, momentsOf } from "../model/moments.js";
import { state, watch } from "../model/state.js";
import { figure, placeOf } from "../model/words.js";
import { byId, make, setText } from "./dom.js";

/** Beyond the current one. */
const LISTED = 100;

/** @param {import("../model/state.js").QueuedMoment} moment */
function row(moment) {
  const { file, frame, title, question, risk } = moment;
  const detail = state.files.length > 1 && !isCurrent(moment) ? file.name : question;
  const button = make(
    "button",
    { className: risk >= URGENT ? "urgent" : "", title: question, onclick: () => visit(moment) },
    make("i"),
    make("div", {}, title, make("small", {}, detail)),
    make("small", {}, placeOf(file.plan, frame)),
  );
  button.setAttribute("aria-current", String(isCurrent(moment)));
  return make("li", {}, button);
}

function draw() {
  const moments = queue();
  const total = state.files.reduce((sum, file) => sum + momentsOf(file.plan).length, 0);
  const current = moments.findIndex(isCurrent);
  const rows = moments.slice(0, current + 1 + LISTED).map(row);
  const remark = moments.length
    ? `and ${figure(moments.length - rows.length)} more`
    : "Nothing is left in the queue.";
  const remarks =
    moments.length && rows.length === moments.length ? [] : [make("li", { className: "remark" }, remark)];

  byId("moments").replaceChildren(...rows, ...remarks);
  rows[current]?.scrollIntoView({ block: "nearest" });
  setText("moment-count", moments.length);
  setText("checked-count", `${figure(total - moments.length)} of ${figure(total)} checked`);
  Object.assign(byId("checked"), { value: total ? 1 - moments.length / total : 1 });
}

export function startQueue() {
  watch(["edits", "moment"], draw);
  watch(["moment", "file", "view"], () => {
    const checking = state.view === "viewer" && state.moment?.file === state.file;
    byId("begin").hidden = checking;
    byId("approve").hidden = !checking;
  });
}
