// Retraining and exporting, and the table of what that changed.

import { place } from "./place.js";
import { get, inTurn, loadOverview, post } from "./server.js";
import { $, badge, count, element, pause, state, swatch } from "./shared.js";

const POLL_DELAY = 300;

const learns = () => state.overview.command === "label";

async function retrain(formats = []) {
  await post("retrain", { formats });
  await followRetraining(formats.length > 0);
  dispatchEvent(new Event("retrained"));
}

// An open scene comes back as soon as the model is trained, unless the user waits for an export.
export async function followRetraining(exporting = false) {
  const handsBack = learns() && !exporting && !!place().scene;
  const [training, writing] = ["Learning again from your labels and corrections.", "Writing the results with your corrections."];
  show(true, learns() && !exporting ? "Retraining" : "Updating", learns() ? training : writing);
  $("training").showModal();
  $("outcome").hidden = true;
  const status = await until((now) => now.writing);
  if (handsBack && !status.error) {
    $("training").close();
    finishInBackground();
  } else {
    $("training-note").textContent = writing;
    await showOutcome(await until());
  }
}

async function finishInBackground() {
  const setWriting = (on) => {
    document.body.classList.toggle("writing", on);
    $("retrain").disabled = $("export").disabled = on;
  };
  setWriting(true);
  const outcome = await until();
  inTurn(async () => {
    await showOutcome(outcome);
    $("outcome").hidden = false;
    dispatchEvent(new Event("written"));
    setWriting(false);
    if (outcome.error) $("training").showModal();
  }, { quietly: true });
}

// The run's status once it has ended, or is far enough.
async function until(isFarEnough = () => false) {
  for (;;) {
    const status = await get("retrain").catch(({ message }) => ({ error: message }));
    if (!status.running || isFarEnough(status)) return status;
    await pause(POLL_DELAY);
  }
}

async function showOutcome(outcome) {
  try {
    await loadOverview();
    if (outcome.error) throw new Error(outcome.error);
    const changed = outcome.changes.filter((change) => change.changed).length;
    const notes = [
      `The masks of ${changed} of ${outcome.changes.length} classes changed.`,
      outcome.added && `${count(outcome.added, "new scene")} came in.`,
      ...outcome.exports.map((folder) => `Exported to ${folder}`),
    ];
    const heading = `${learns() ? "Retrained" : "Updated"} in ${count(Math.ceil(outcome.seconds), "second")}`;
    show(false, heading, notes.filter(Boolean).join("\n"), outcome.changes);
  } catch (error) {
    show(false, `${learns() ? "Retraining" : "Updating"} failed`, `${error.message}\nYour corrections are saved.`);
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

function askForFormats() {
  const { formats, exported } = state.overview;
  $("formats").replaceChildren(...formats.map((value) => {
    const kept = exported.includes(value);
    return element("label", {}, element("input", { type: "checkbox", value, checked: kept, disabled: kept }), value);
  }));
  $("exporting").showModal();
}

$("retrain").addEventListener("click", () => inTurn(retrain));
$("outcome").addEventListener("click", () => $("training").showModal());
$("export").addEventListener("click", askForFormats);
$("export-now").addEventListener("click", () => {
  const formats = [...$("formats").querySelectorAll(":checked")].map((box) => box.value);
  inTurn(() => retrain(formats));
});
$("training").addEventListener("cancel", (event) => $("training-close").hidden && event.preventDefault());
