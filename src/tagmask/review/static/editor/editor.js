// The scene in `tagmask review`: its tool, its class, its view and its keys.

import { chooseByKey, keyed, showClasses } from "../classes.js";
import { goTo } from "../place.js";
import { coming, edit, forThisScene, goOn, scene, watchers } from "../scene.js";
import { address, inTurn, post } from "../server.js";
import { $, element, icon, pause, press } from "../shared.js";
import { drawTags, toggleTag } from "../tags.js";
import { mergeSelection, renameSelection, select, selected, selectFound, selection } from "./objects.js";
import { followPointers } from "./pointers.js";
import { cancelSketch, closePolygon, dropCorner, isSketching, isUsable, pen, TOOLS } from "./tools.js";
import { visible } from "./view.js";

const PENS = [{ name: null, label: "Likeliest class", key: "a" }, { name: "background", key: "0" }];
const VIEWS = { m: "masks", p: "photo", c: "doubt", d: "depth" };
const POLL_DELAY = 200;

let tool = "select";
let view = "masks";
let namesOnOpening = []; // edits do not move the keys
let looks = 0;
let preparing = false;

export function startEditor() {
  $("toolbar").replaceChildren(...Object.entries(TOOLS).map(([value, { key, label, icon: path }]) =>
    element("button", { value, ariaLabel: label, onclick: () => inTurn(() => take(value)) }, icon(path), element("kbd", {}, key.toUpperCase()))));
  watchers.opened = () => {
    namesOnOpening = [...scene.names, ...scene.suspects];
    if (!isUsable(tool)) tool = "region";
    if (pen.name && ![...PENS, ...keyed()].some(({ name }) => name === pen.name)) pen.name = null;
    cancelSketch();
    prepare();
  };
  watchers.changed = () => select(scene.selected ? [scene.selected] : []);
  followPointers(() => (scene.unreadable ? {} : TOOLS[tool]));
  addEventListener("selected", draw);
  addEventListener("view-settled", prepare);
  for (const [id, key] of Object.entries({ shrink: "[", grow: "]", confirm: "enter" })) {
    $(id).addEventListener("click", () => inTurn(editorKey(key)));
  }
  for (const action of ["reset", "reopen"]) $(action).addEventListener("click", () => inTurn(() => edit(action)));
  for (const button of $("views").children) button.addEventListener("click", () => inTurn(() => look(button.value)));
}

export function editorKey(key) {
  if (isSketching()) {
    const action = { enter: closePolygon, escape: cancelSketch, backspace: dropCorner, z: dropCorner }[key];
    if (action) return action;
  }
  const named = Object.keys(TOOLS).find((name) => TOOLS[name].key === key);
  if (named) return () => take(named);
  if (key in VIEWS) return () => look(VIEWS[key]);
  if (/^[0-9a]$/.test(key)) return () => chooseByKey(key);
  const remove = forThisScene(() => renameSelection("background"));
  return {
    enter: forThisScene(finishAndGoOn),
    escape: () => (selection.length ? select([]) : goTo({ scene: "" })),
    n: () => select([]),
    i: selectFound,
    j: mergeSelection,
    delete: remove,
    backspace: remove,
    t: () => pen.name && pen.name !== "background" && toggleTag(pen.name),
    "[": () => resize(-1),
    "]": () => resize(1),
    arrowdown: () => resize(-1),
    arrowup: () => resize(1),
  }[key];
}

function draw() {
  const done = scene.state === "done";
  drawTags();
  const heading = selection.length ? "Change the selection to" : "Draw with";
  const pressed = (name) => (selection.length ? name === $("object-class").value : name === pen.name);
  showClasses({ heading, entries: [...PENS, ...keyed(namesOnOpening)], adds: true, pressed, choose: pick });
  press($("toolbar"), tool);
  for (const button of $("toolbar").children) {
    button.disabled = !isUsable(button.value);
    button.title = button.disabled ? scene.no_sam : button.ariaLabel;
  }
  drawHint();
  $("stage").dataset.tool = tool;
  $("stage").dataset.state = scene.state;
  $("nib-sizing").hidden = !TOOLS[tool].sized;
  $("shrink").hidden = $("grow").hidden = !!TOOLS[tool].sized;
  $("sizing").hidden = !(TOOLS[tool].sized || scene.can_shrink || scene.can_grow);
  $("shrink").disabled = !scene.can_shrink;
  $("grow").disabled = !scene.can_grow;
  $("reset").disabled = scene.state === "open";
  $("reopen").hidden = !done;
  $("confirm-text").textContent = done ? "Next" : "Done";
  $("confirm").title = done ? "" : "Keep what is on screen as this scene's truth";
  drawView();
}

function drawHint() {
  const { hint, hintWithSelection = hint } = TOOLS[tool];
  $("hint").textContent = tool === "smart" && preparing ? "Getting this picture ready…" : selected() ? hintWithSelection : hint;
}

function drawView() {
  $("views").lastElementChild.hidden = !scene.has_depth;
  if (view === "depth" && !scene.has_depth) view = "masks";
  press($("views"), view);
  $("stage").dataset.view = view;
  $("scale").hidden = view !== "doubt";
  if (["masks", "photo"].includes(view) || scene.unreadable) $("layer").removeAttribute("href");
  else $("layer").setAttribute("href", address(`/picture/${view}`, { id: scene.id, version: scene.edition }));
}

function take(name) {
  if (!isUsable(name)) throw new Error(scene.no_sam);
  cancelSketch();
  [tool, view] = [name, "masks"];
  draw();
}

function pick(name) {
  if (selection.length && name !== null) return renameSelection(name);
  pen.name = name;
  if (["select", "eraser", "split", "restore"].includes(tool)) tool = "smart";
  take(tool === "smart" && (!isUsable(tool) || name === "background") ? "region" : tool);
}

function look(next) {
  view = next;
  drawView();
}

function resize(step) {
  if (TOOLS[tool].sized) $("nib-size").stepUp(step * Math.ceil($("nib-size").value / 5));
  else return (step > 0 ? scene.can_grow : scene.can_shrink) && edit("resize", { step });
}

async function finishAndGoOn() {
  if (!scene.unreadable) await edit("done");
  await goOn();
}

// Tells the server what is on screen and what comes next, so that it works ahead.
async function prepare() {
  const look = ++looks;
  while (look === looks && !scene.unreadable) {
    const answer = await post("look", { id: scene.id, view: visible(), coming: coming() }).catch(() => ({ ready: true }));
    preparing = !answer.ready;
    drawHint();
    if (!preparing) return;
    await pause(POLL_DELAY);
  }
}
