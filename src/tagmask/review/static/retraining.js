// Retraining, and the table of what it changed.

import { $, badge, count, element, get, loadOverview, post, swatch } from "./shared.js";

const POLL_DELAY = 300;

export async function retrain() {
  await post("/api/retrain");
  await followRetraining();
}

export async function followRetraining() {
  show(true, "Retraining", "Learning again from your labels and corrections. Features come from the cache.");
  $("training").showModal();
  try {
    let outcome;
    while ((outcome = await get("/api/retrain")).running) await new Promise((wake) => setTimeout(wake, POLL_DELAY));
    await loadOverview();
    if (outcome.error) throw new Error(outcome.error);
    const changed = outcome.changes.filter((change) => change.changed).length;
    const note = `The masks of ${changed} of ${outcome.changes.length} classes changed.`;
    show(false, `Retrained in ${count(Math.ceil(outcome.seconds), "second")}`, note, outcome.changes);
  } catch (error) {
    show(false, "Retraining failed", `${error.message}\nYour corrections are saved.`);
  }
}

function show(running, heading, note, changes = []) {
  $("training-heading").textContent = heading;
  $("training-note").textContent = note;
  $("training-progress").hidden = !running;
  $("training-close").hidden = running;
  $("changes").hidden = !changes.length;
  $("changes").querySelector("tbody").replaceChildren(...changes.map(row));
  if (!running) $("training-close").focus();
}

function row({ name, changed, scenes, objects, area, verdict }) {
  const number = (text) => element("td", { className: "number" }, text);
  const step = ([before, after]) => number(before === after ? after : `${before} → ${after}`);
  const percent = Math.round(100 * (area[1] / area[0] - 1));
  const verdicts = [...new Set(verdict)].filter(Boolean).flatMap((word) => [" → ", badge(word)]).slice(1);
  return element(
    "tr",
    {},
    element("th", {}, swatch(name), name),
    number(changed),
    step(scenes),
    step(objects),
    number(area[0] ? `${percent > 0 ? "+" : ""}${percent}%` : area[1] ? "new" : ""),
    element("td", {}, ...verdicts),
  );
}

$("training").addEventListener("cancel", (event) => $("training-close").hidden && event.preventDefault());
