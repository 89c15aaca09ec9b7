// The open scene's objects: their outlines, their names, their list, and which are selected.

import { edit, scene } from "../scene.js";
import { inTurn } from "../server.js";
import { $, clipped, coloured, count, element, shape, state, swatch } from "../shared.js";
import { onStage, zoomTo } from "./view.js";

const MOST_NAMED = 16;
const MOST_LISTED = 300;

export let selection = [];

// The object that a tool adds to or refines, or 0.
export const selected = () => (selection.length === 1 ? selection[0] : 0);

export function select(ids) {
  selection = ids.filter((id) => scene.objects.some((object) => object.id === id));
  drawObjects();
  dispatchEvent(new Event("selected"));
}

export const selectOne = (id, { shiftKey } = {}) =>
  select(!shiftKey ? [id] : selection.includes(id) ? selection.filter((other) => other !== id) : [...selection, id]);

export const selectFound = () => select(scene.objects.filter(({ drawn }) => !drawn).map(({ id }) => id));

export const renameSelection = (name) => selection.length && edit("rename", { objects: selection, name });
export const mergeSelection = () => edit("merge", { objects: selection });

function drawObjects() {
  const objects = [...scene.objects].sort((a, b) => a.name.localeCompare(b.name) || b.area - a.area);
  const onTop = ({ id }) => selection.includes(id);
  $("outlines").replaceChildren(...[...objects].sort((a, b) => onTop(a) - onTop(b)).map(outline));
  $("object-count").textContent = count(objects.length, "object");
  $("objects").replaceChildren(...objects.filter((object, place) => place < MOST_LISTED || onTop(object)).map(row));
  $("objects").querySelector("[aria-pressed=true]")?.scrollIntoView({ block: "nearest", inline: "nearest" });
  $("select-found").hidden = selection.length > 0 || objects.every(({ drawn }) => drawn);
  $("selection").hidden = !selection.length;
  $("merge").hidden = selection.length < 2;
  $("separate").hidden = selection.length > 1;
  const names = new Set(objects.filter(onTop).map(({ name }) => name));
  const options = state.overview.classes.map(({ name }) => new Option(name, name));
  $("object-class").replaceChildren(...options);
  $("object-class").value = names.size === 1 ? [...names][0] : "";
  drawNames();
}

function outline({ id, name, path, drawn }) {
  const classes = [drawn ? "drawn" : "found", selection.includes(id) ? "selected" : ""];
  return coloured(shape("path", { d: path, "data-id": id, class: classes.join(" ") }), name);
}

// A box selects on touch screens, which have no Shift.
function row({ id, name, area, box, drawn }) {
  const light = (on) => () => $("outlines").querySelector(`[data-id="${id}"]`)?.classList.toggle("lit", on);
  const onclick = (event) => inTurn(() => {
    if (selected() === id && !event.shiftKey) zoomTo(box);
    selectOne(id, event);
  });
  const onchange = ({ target }) => {
    target.blur();
    inTurn(() => selectOne(id, { shiftKey: true }));
  };
  return element(
    "li",
    { onpointerenter: light(true), onpointerleave: light(false) },
    element("input", { type: "checkbox", checked: selection.includes(id), ariaLabel: `Select this ${name} too`, onchange }),
    element("button", { onclick, ariaPressed: selection.includes(id), title: "Click again to zoom to it" },
      swatch(name), clipped(name), drawn && element("span", { className: "kept", title: "Retraining keeps this one" }, "✓"),
      element("span", { className: "number muted" }, `${area.toLocaleString("en", { notation: area < 10_000 ? "standard" : "compact" })} px`)),
  );
}

// Names that would cover each other are left out, the smaller objects' first.
function drawNames() {
  const first = ({ id, area }) => (selection.includes(id) ? Infinity : area);
  const [placed, { width, height }] = [[], $("stage").getBoundingClientRect()];
  for (const { name, box } of [...(scene?.objects ?? [])].sort((a, b) => first(b) - first(a) || 0).slice(0, 4 * MOST_NAMED)) {
    const [[left, top], [right, bottom]] = [box.slice(0, 2), box.slice(2)].map(onStage);
    const [middle, y, half] = [(Math.max(left, 0) + Math.min(right, width)) / 2, Math.max(top, 22), 8 + 3.5 * name.length];
    const x = Math.min(Math.max(middle, half), width - half);
    const shown = right > 0 && left < width && bottom > 0 && top < height && placed.length < MOST_NAMED;
    if (shown && placed.every((other) => Math.abs(other.y - y) > 18 || Math.abs(other.x - x) > other.half + half)) {
      placed.push({ name, x, y, half });
    }
  }
  $("markers").replaceChildren(...placed.map(({ name, x, y }) => {
    const marker = coloured(element("span", { className: "clipped" }, name), name);
    Object.assign(marker.style, { left: `${x}px`, top: `${y}px` });
    return marker;
  }));
}

addEventListener("view-moved", drawNames);
$("object-class").addEventListener("change", ({ target }) => {
  const name = target.value;
  target.blur();
  inTurn(() => renameSelection(name));
});
$("select-found").addEventListener("click", () => inTurn(selectFound));
$("merge").addEventListener("click", () => inTurn(mergeSelection));
$("separate").addEventListener("click", () => inTurn(() => edit("split", { selected: selected() })));
$("delete").addEventListener("click", () => inTurn(() => renameSelection("background")));
$("deselect").addEventListener("click", () => inTurn(() => select([])));
