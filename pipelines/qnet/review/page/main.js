/** Loads the plans and starts the page's parts. */

import { startBookmark } from "./control/bookmark.js";
import { startKeyboard } from "./control/keyboard.js";
import { startPlayer } from "./control/player.js";
import { messageOf, update } from "./model/state.js";
import { counted } from "./model/words.js";
import { listPlans } from "./server/api.js";
import { startSaver } from "./server/saver.js";
import { startBoxes } from "./views/boxes.js";
import { startButtons } from "./views/buttons.js";
import { startCopies } from "./views/copies.js";
import { startFiles } from "./views/files.js";
import { startAlert, startHeader } from "./views/header.js";
import { startHelp } from "./views/help.js";
import { startQueue } from "./views/queue.js";
import { startSheet, startSidePanel } from "./views/sheet.js";
import { startStage } from "./views/stage.js";
import { startTimeline } from "./views/timeline.js";
import { startTools } from "./views/tools.js";

async function start() {
  const listed = await listPlans();
  const files = listed.flatMap(({ name, revision, plan }, index) =>
    plan ? { index, name, revision, plan, saved: plan } : [],
  );
  const broken = listed.filter(({ plan }) => !plan);
  const complaint = `${counted(broken.length, "plan")} cannot be shown or copied. ${broken[0]?.error}`;
  if (files.length === 0) throw new Error(complaint);
  if (broken.length) update({ alert: { text: complaint, action: "Dismiss" } });
  update({ files, file: files[0], view: files.length > 1 ? "sheet" : "viewer" });

  startBookmark();
  // The updates so far are announced now, or every view would draw itself twice.
  await Promise.resolve();
  startHeader();
  startButtons();
  startFiles(broken);
  startSheet();
  startSidePanel();
  startQueue();
  startTools();
  startStage();
  startBoxes();
  startTimeline();
  startHelp();
  startKeyboard();
  startPlayer();
  startSaver();
  await startCopies();
}

startAlert();
start().catch((error) =>
  update({ alert: { text: messageOf(error), action: "Reload", run: () => location.reload() } }),
);
