// Starts the page, and sends the address and the keys to the gallery, a scene or a class grid.

import { showClasses } from "./classes.js";
import { editorKey, startEditor } from "./editor/editor.js";
import { askAboutFolders } from "./folders.js";
import { galleryKey, listScenes, listScenesAround, showGallery } from "./gallery.js";
import { gridKey, showGrid } from "./grid.js";
import { goTo, note, place } from "./place.js";
import { followRetraining } from "./retraining.js";
import { refreshScene, scene, sceneKey, showScene } from "./scene.js";
import { complain, get, inTurn, loadOverview } from "./server.js";
import { $, press, state, tagging } from "./shared.js";
import { taggingKey, startTagging } from "./tagging.js";

const section = () => (place().scene ? "scene" : place().grid ? "grid" : "gallery");

async function route() {
  const [now, lastScene] = [section(), $("scene").hidden ? undefined : scene.id];
  await loadOverview();
  for (const name of ["scene", "grid", "gallery"]) $(name).hidden = name !== now;
  press($("sections"), now === "grid" ? "grid" : "scenes");
  if (now === "scene") await showScene(place().scene);
  else if (now === "grid") await showGrid(place().grid);
  else await showGallery(lastScene);
}

async function afterRetraining() {
  if (place().scene) await listScenesAround(place().scene);
  await route();
}

// The user is at work by now, so an open scene or grid stays as it is.
async function afterWriting() {
  if (section() === "gallery") await route();
  if (section() !== "scene") return;
  await listScenesAround(place().scene);
  await refreshScene();
}

function actionFor(key, event) {
  if (section() === "gallery") return galleryKey(key);
  if (section() === "grid") return gridKey(key);
  return (tagging() ? taggingKey(key) : editorKey(key)) ?? sceneKey(key, event);
}

function onKey(event) {
  const { target } = event;
  const key = event.key.toLowerCase();
  // A held key moves, zooms and resizes, but never labels.
  if (event.repeat && !/^(arrow.*|[[\]+=-])$/.test(key) && (key === "enter" || !target.matches("input"))) {
    event.preventDefault();
    return;
  }
  if (document.querySelector("dialog[open]")) return;
  if (target.matches("input:not([type=range]), select")) {
    if (key !== "escape") return;
    $("class-name").value = "";
    target.blur();
    showClasses();
    return;
  }
  // AltGr, which some keyboards need for brackets, is reported as Ctrl and Alt together.
  const modified = event.metaKey || event.ctrlKey !== event.altKey;
  if ((modified && !"z[]".includes(key)) || (key === "enter" && target.matches("a, button"))) return;
  const action = actionFor(key, event);
  if (key === "/") $("class-name").focus();
  else if (key === "?") $("keys").showModal();
  else if (action) inTurn(action);
  else return;
  event.preventDefault();
}

inTurn(async () => {
  await loadOverview();
  const { mode, title, command, untrained, classes } = state.overview;
  document.body.dataset.page = mode;
  document.title = `${title} · tagmask ${mode}`;
  $("title").textContent = title;
  if (command && command !== "label") $("retrain").textContent = "Update files";
  if (tagging()) startTagging();
  else startEditor();
  await askAboutFolders();
  addEventListener("written", () => inTurn(afterWriting, { quietly: true }));
  if (!tagging() && (await get("retrain")).running) await followRetraining();
  if (!location.hash && state.overview.first_open) note({ scene: state.overview.first_open });
  if (!location.hash && untrained) note({ grid: classes[0].name });
  addEventListener("hashchange", () => inTurn(route));
  addEventListener("classes-changed", () => inTurn(route));
  addEventListener("retrained", () => inTurn(afterRetraining));
  addEventListener("keydown", onKey);
  if (state.overview.obstacle) complain({ message: state.overview.obstacle });
  await listScenes();
  await route();
});

// A button that was clicked must not keep Enter for itself, nor get it back when a dialog closes.
addEventListener("click", ({ detail, target }) => detail && target.closest("a, button")?.blur());
addEventListener("close", () => document.activeElement.blur(), true);
$("show-keys").addEventListener("click", () => $("keys").showModal());
for (const button of $("sections").children) {
  button.addEventListener("click", () => {
    const grid = button.value === "grid" ? place().grid || place().name || state.overview.classes[0]?.name : "";
    goTo({ scene: "", grid: grid ?? "" });
  });
}
