// Starts the page, and sends the address and the keys to the gallery or the scene.

import { showClasses } from "./classes.js";
import { listScenes, listScenesAround, showGallery, turnPage } from "./gallery.js";
import { followRetraining, retrain } from "./retraining.js";
import { sceneKey, showScene } from "./scene.js";
import { $, get, inTurn, loadOverview, state } from "./shared.js";

const GALLERY_KEYS = { arrowleft: () => turnPage(-1), arrowright: () => turnPage(1) };

const openScene = () => decodeURIComponent(location.hash.slice(1));

async function route() {
  const id = openScene();
  try {
    if (id) {
      await showScene(id);
    } else {
      await loadOverview();
      await showGallery($("scene").hidden ? undefined : $("scene-id").textContent);
    }
  } finally {
    $("scene").hidden = !id;
    $("gallery").hidden = !!id;
  }
}

async function retrainAndGoOn() {
  await retrain();
  if (openScene()) await listScenesAround(openScene());
  await route();
}

function onKey(event) {
  const key = event.key.toLowerCase();
  const target = event.target;
  if (document.querySelector("dialog[open]")) return;
  if (target.matches("input, select")) {
    if (key !== "escape") return;
    $("class-name").value = "";
    target.blur();
    showClasses();
    return;
  }
  // AltGr, which some keyboards need for brackets, is reported as Ctrl and Alt together.
  const modified = event.metaKey || event.ctrlKey !== event.altKey;
  if ((modified && !"z[]".includes(key)) || (key === "enter" && target.matches("a, button"))) return;
  const action = location.hash ? sceneKey(key) : GALLERY_KEYS[key];
  if (key === "/") $("class-name").focus();
  else if (key === "?") $("keys").showModal();
  else if (key === "escape") location.hash = "";
  else if (action) inTurn(action);
  else return;
  event.preventDefault();
}

inTurn(async () => {
  await loadOverview();
  const { mode, title, cannot_retrain } = state.overview;
  document.body.dataset.page = mode;
  document.title = `${title} · tagmask ${mode}`;
  $("title").textContent = title;
  Object.assign($("retrain"), { disabled: !!cannot_retrain, title: cannot_retrain });
  addEventListener("hashchange", () => inTurn(route));
  addEventListener("keydown", onKey);
  if (mode === "review" && (await get("/api/retrain")).running) await followRetraining();
  if (mode === "tag" && !location.hash && state.overview.first_open) {
    history.replaceState(null, "", `#${encodeURIComponent(state.overview.first_open)}`);
  }
  await listScenes();
  await route();
});

// A button that was clicked with the mouse must not keep Enter for itself.
addEventListener("click", ({ detail, target }) => detail && target.closest("a, button")?.blur());
$("back").addEventListener("click", () => { location.hash = ""; });
$("show-keys").addEventListener("click", () => $("keys").showModal());
$("retrain").addEventListener("click", () => inTurn(retrainAndGoOn));
