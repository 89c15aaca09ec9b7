// One scene: its picture, its tags, and the edits that are made to them.

import { chooseByKey, keyed, showClasses } from "./classes.js";
import { $, address, clipped, coloured, element, get, inTurn, muted, post, press, showProgress, state, swatch } from "./shared.js";
import { resetZoom } from "./zoom.js";

const ERASER = { name: null, label: "Eraser", key: "e" };
const PREVIEW_DELAY = 70;

let scene = null;
let brush; // a class name, null for the eraser, or undefined until one is picked
let view = "masks";
let namesOnOpening = []; // edits do not move the keys
let lastTags = null;
let previewTimer;

const tagging = () => state.overview.mode === "tag";
const picture = (layer, query = {}) => address(`/picture/${layer}`, { id: scene.id, version: scene.version, ...query });

export async function showScene(id) {
  const place = state.ids.indexOf(id);
  hidePreview();
  try {
    scene = await get("/api/scene", { id });
  } catch (error) {
    // One bad file must not bar the way to the next.
    scene = { id, unreadable: true, tags: null, suspects: [], markers: [], progress: state.overview.progress };
    throw error;
  } finally {
    namesOnOpening = [...(scene.names ?? []), ...scene.suspects];
    resetZoom();
    $("scene-id").textContent = id;
    $("scene-place").textContent = place < 0 ? "" : `${place + 1} of ${state.ids.length.toLocaleString("en")}`;
    $("previous").disabled = place <= 0;
    $("next").disabled = place === state.ids.length - 1;
    $("picture").hidden = !!scene.unreadable;
    $("layer").hidden = true;
    draw();
  }
  $("photo").src = address("/picture/photo", { id });
  $("picture").style.setProperty("--aspect", scene.aspect);
  await $("photo").decode();
  // Asking for the next photo has the server decode it while this one is looked at.
  const next = state.ids[place + 1];
  if (next !== undefined) new Image().src = address("/picture/photo", { id: next });
}

export function sceneKey(key) {
  const actions = {
    arrowleft: () => move(-1),
    arrowright: () => move(1),
    z: () => scene.can_undo && edit("undo"),
    enter: finishAndGoOn,
    ...(tagging() ? { s: () => lastTags && setTags(lastTags) } : {
      "[": () => resize(-1),
      "]": () => resize(1),
      arrowdown: () => resize(-1),
      arrowup: () => resize(1),
      t: () => brush && toggleTag(brush),
      m: () => look("masks"),
      p: () => look("photo"),
      c: () => look("doubt"),
      d: () => look("depth"),
    }),
  };
  return actions[key] ?? (/^[0-9e]$/.test(key) ? () => chooseByKey(key) : undefined);
}

function draw() {
  showProgress(scene.progress);
  $("undo").disabled = !scene.can_undo;
  $("same").disabled = !lastTags;
  drawTags();
  const { classes } = state.overview;
  if (tagging()) {
    const entries = keyed(classes);
    showClasses({ heading: "Tags in this scene", entries, pressed: (name) => !!scene.tags?.includes(name), choose: toggleTag });
    return;
  }
  const background = classes.filter((row) => row.background).map((row) => ({ ...row, key: "0" }));
  const entries = [...background, ERASER, ...keyed(classes, namesOnOpening)];
  showClasses({ heading: "Pick a class, then click", entries, pressed: (name) => name === brush, choose: pick });
  $("shrink").disabled = !scene.can_shrink;
  $("grow").disabled = !scene.can_grow;
  $("reset").disabled = !scene.done;
  $("views").lastElementChild.hidden = !scene.has_depth;
  if (view === "depth" && !scene.has_depth) view = "masks";
  press($("views"), view);
  $("scale").hidden = view !== "doubt";
  if (view === "photo" || scene.unreadable) $("layer").hidden = true;
  else $("layer").src = picture(view);
  $("markers").replaceChildren(...(view === "masks" ? scene.markers.map(marker) : []));
}

function marker({ name, x, y }) {
  const node = coloured(element("span", { className: "marker clipped" }, name), name);
  node.style.setProperty("--x", `${x}%`);
  node.style.setProperty("--y", `${y}%`);
  return node;
}

function drawTags() {
  const tags = scene.tags ?? [];
  const chip = (name) => {
    const present = tags.includes(name);
    const doubted = scene.suspects.includes(name);
    const unfound = !scene.done && scene.absent.includes(name);
    return element(
      "button",
      {
        className: `chip${present ? "" : " absent"}${doubted ? " suspect" : ""}`,
        title: present ? "Remove this tag" : "Add this tag",
        onclick: () => inTurn(() => toggleTag(name)),
      },
      swatch(name),
      clipped(doubted ? `${name}: ${present ? "wrong" : "missing"}?` : unfound ? `${name}: not found` : name),
      present ? "×" : "+",
    );
  };
  const chips = [...new Set([...tags, ...scene.suspects])].map(chip);
  $("tags").replaceChildren(...(chips.length ? chips : [muted(scene.tags ? "none of the classes" : "not tagged yet")]));
  const others = state.overview.classes.filter((row) => !row.background && !tags.includes(row.name));
  $("add-tag").replaceChildren(new Option("Add a tag", ""), ...others.map(({ name }) => new Option(name, name)));
}

async function edit(action, details = {}) {
  scene = await post(`/api/${action}`, { id: scene.id, ...details });
  draw();
}

async function setTags(tags) {
  await edit("tags", { tags });
  lastTags = scene.tags;
}

function toggleTag(name) {
  const tags = scene.tags ?? [];
  return setTags(tags.includes(name) ? tags.filter((tag) => tag !== name) : [...tags, name]);
}

async function finishAndGoOn() {
  if (!scene.unreadable) await (tagging() ? setTags(scene.tags ?? []) : edit("check"));
  if ($("next").disabled) location.hash = "";
  else await move(1);
}

async function move(step) {
  const id = state.ids[state.ids.indexOf(scene.id) + step];
  if (id === undefined) return;
  history.replaceState(null, "", `#${encodeURIComponent(id)}`);
  await showScene(id);
}

function pick(name) {
  brush = name;
  draw();
}

function look(next) {
  view = next;
  draw();
}

function resize(step) {
  hidePreview();
  return (step > 0 ? scene.can_grow : scene.can_shrink) && edit("resize", { step });
}

function pointer({ clientX, clientY }) {
  const { left, top, width, height } = $("picture").getBoundingClientRect();
  const within = (value) => Math.min(Math.max(value, 0), 1);
  return { x: within((clientX - left) / width), y: within((clientY - top) / height) };
}

function hidePreview() {
  clearTimeout(previewTimer);
  $("preview").removeAttribute("src");
  $("preview").hidden = true;
}

$("picture").addEventListener("click", (event) => {
  if (tagging()) return;
  const point = pointer(event);
  hidePreview();
  inTurn(() => {
    if (brush === undefined) throw new Error("Pick a class first, from the list or with a number key.");
    view = "masks";
    return edit("click", { ...point, name: brush });
  });
});
$("picture").addEventListener("pointermove", (event) => {
  if (tagging() || brush === undefined) return;
  clearTimeout(previewTimer);
  previewTimer = setTimeout(() => { $("preview").src = picture("region", pointer(event)); }, PREVIEW_DELAY);
});
$("picture").addEventListener("pointerleave", hidePreview);
$("preview").addEventListener("load", () => { $("preview").hidden = false; });
$("layer").addEventListener("load", () => { $("layer").hidden = view === "photo"; });
$("add-tag").addEventListener("change", ({ target }) => {
  const name = target.value;
  target.blur();
  inTurn(() => toggleTag(name));
});
$("reset").addEventListener("click", () => inTurn(() => edit("reset")));
const buttonKeys = { previous: "arrowleft", next: "arrowright", shrink: "[", grow: "]", undo: "z", same: "s", confirm: "enter" };
for (const [id, key] of Object.entries(buttonKeys)) $(id).addEventListener("click", () => inTurn(sceneKey(key)));
for (const button of $("views").children) button.addEventListener("click", () => inTurn(() => look(button.value)));
