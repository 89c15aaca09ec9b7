// The open scene: moving between scenes, sending edits, and what correcting and tagging both show of it.

import { fit, showPicture, zoomBy } from "./editor/view.js";
import { goTo, note } from "./place.js";
import { address, get, inTurn, OUTDATED, post } from "./server.js";
import { $, showProgress, state, stateBadge, tagging } from "./shared.js";

export let scene = null;
let seen = null; // the ID of the scene whose photo is on screen

// `opened` is told of another scene, and `changed` of each new state of the open one.
export const watchers = { opened: () => {}, changed: () => {} };

export const coming = () => state.ids.slice(state.ids.indexOf(scene.id) + 1).slice(0, 2);

export async function showScene(id, details) {
  const before = scene;
  seen = null;
  try {
    scene = details ?? await get("scene", { id });
    await showPicture(scene, before?.id === id && before.width === scene.width);
  } catch (error) {
    // One bad file must not bar the way to the next.
    scene = { id, unreadable: true, state: "open", tags: null, names: [], suspects: [], objects: [], progress: state.overview.progress };
    throw error;
  } finally {
    seen = id;
    $("scene-id").textContent = $("scene-id").title = id;
    drawPlace();
    $("canvas").classList.toggle("blank", !!scene.unreadable);
    watchers.opened();
    draw();
  }
  // Asking for the next photo has the server decode it while this one is looked at.
  if (coming().length) new Image().src = address("/picture/photo", { id: coming()[0], version: scene.edition });
}

// A selection, or a polygon in the making, stays unless the objects have changed.
export async function refreshScene() {
  drawPlace();
  if (scene.unreadable) return;
  const details = await get("scene", { id: scene.id });
  if (details.version === scene.version) scene = details;
  else await showScene(scene.id, details);
}

// Tags are edited one by one, so only other edits need the scene to be as it is shown.
export async function edit(action, details = {}) {
  try {
    scene = await post(action, { id: scene.id, version: tagging() ? null : scene.version, ...details });
  } catch (error) {
    if (error.status === OUTDATED) await showScene(scene.id);
    throw error;
  }
  draw();
}

// An action for the scene that the user sees now. It is dropped if another is open by its turn.
export function forThisScene(action) {
  const id = seen;
  return () => id === scene.id && action();
}

export function sceneKey(key, { shiftKey } = {}) {
  return {
    arrowleft: () => move(-1),
    arrowright: () => move(1),
    z: () => step(shiftKey ? "redo" : "undo"),
    f: fit,
    "+": () => zoomBy(2),
    "=": () => zoomBy(2),
    "-": () => zoomBy(0.5),
    escape: () => goTo({ scene: "" }),
  }[key];
}

export async function goOn() {
  if ($("next").disabled) goTo({ scene: "" });
  else await move(1);
}

function drawPlace() {
  const place = state.ids.indexOf(scene.id);
  $("scene-place").textContent = place < 0 ? "" : `${place + 1} of ${state.ids.length.toLocaleString("en")}`;
  $("previous").disabled = place <= 0;
  $("next").disabled = place === state.ids.length - 1;
}

function draw() {
  showProgress(scene.progress);
  $("undo").disabled = !scene.progress.can_undo;
  $("redo").disabled = !scene.progress.can_redo;
  $("scene-state").replaceChildren(stateBadge(scene.state) || "");
  watchers.changed();
}

async function move(step) {
  const id = state.ids[state.ids.indexOf(scene.id) + step];
  if (id === undefined) return;
  note({ scene: id });
  await showScene(id);
}

// The last edit may be in another scene, which is then opened.
async function step(way) {
  if (!scene.progress[`can_${way}`]) return;
  const details = await post(way);
  note({ scene: details.id });
  await showScene(details.id, details);
}

for (const [id, key] of Object.entries({ previous: "arrowleft", next: "arrowright", "zoom-in": "+", "zoom-out": "-", "zoom-fit": "f" })) {
  $(id).addEventListener("click", () => inTurn(sceneKey(key)));
}
for (const way of ["undo", "redo"]) $(way).addEventListener("click", () => inTurn(() => step(way)));
