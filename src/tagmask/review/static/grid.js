// One class at a glance: crops of what was found and of near misses, each answered with one key.

import { keyed, nameOfKey, showClasses } from "./classes.js";
import { goTo, linkTo, place } from "./place.js";
import { address, get, inTurn, OUTDATED, post } from "./server.js";
import { $, clipped, coloured, element, muted, pause, showProgress, state } from "./shared.js";

const POLL_DELAY = 250;

let asked; // the class
let edition;
let crops = []; // each with its `card`, and its `answer`: a class, null for no, or undefined
let current = 0;
let answered = []; // for undo: the crop, its earlier answer, and whether that edited its scene

export async function showGrid(name) {
  [asked, crops, answered] = [name, [], []];
  $("grid-heading").textContent = `Is it “${name}”?`;
  showClasses({ heading: "Class to check", entries: keyed(), pressed: (other) => other === name, choose: (grid) => goTo({ grid }) });
  $("classes").querySelector("[aria-pressed=true]")?.scrollIntoView({ block: "nearest", inline: "nearest" });
  for (const section of $("grid").querySelectorAll("section")) section.hidden = true;
  let grid;
  while (!(grid = await get("grid", { name })).edition) {
    if (place().grid !== name) return;
    $("gathering").hidden = false;
    $("gathering").lastElementChild.value = grid.gathered;
    await pause(POLL_DELAY);
  }
  $("gathering").hidden = true;
  ({ edition } = grid);
  crops = [...grid.found, ...grid.missed];
  for (const part of ["found", "missed"]) {
    $(part).parentNode.hidden = part === "found" && !grid.found.length;
    $(part).replaceChildren(...(grid[part].length ? grid[part].map(card) : [muted("Nothing is left to ask about.")]));
  }
  focus(0);
}

export function gridKey(key) {
  const columns = () => getComputedStyle($("missed")).gridTemplateColumns.split(" ").length;
  const actions = {
    arrowleft: () => focus(current - 1),
    arrowright: () => focus(current + 1),
    arrowup: () => focus(current - columns()),
    arrowdown: () => focus(current + columns()),
    y: () => answer(crops[current], asked),
    n: () => answer(crops[current], null),
    o: () => crops[current] && goTo({ scene: crops[current].scene }),
    z: undo,
    enter: more,
    escape: () => goTo({ grid: "" }),
  };
  return actions[key] ?? (nameOfKey(key) && (() => answer(crops[current], nameOfKey(key))));
}

function card(crop) {
  const button = (text, name, className) =>
    element("button", { className: `button ${className}`, onclick: () => inTurn(() => answer(crop, name)) }, text);
  const others = state.overview.classes.filter((row) => row.name !== asked).map(({ name }) => new Option(name, name));
  const onchange = ({ target }) => {
    const name = target.value;
    target.value = "";
    target.blur();
    inTurn(() => answer(crop, name));
  };
  crop.stamp = element("span", { className: "stamp clipped", hidden: true });
  crop.card = element(
    "div",
    { className: "panel card crop" },
    element("img", { alt: "", src: address("/crop", { crop: crop.crop, version: edition }), onclick: () => focus(crops.indexOf(crop)) }),
    crop.stamp,
    element("div", { className: "title" },
      element("a", { className: "muted clipped", href: linkTo({ scene: crop.scene }) }, clipped(crop.scene)),
      crop.alike > 0 && muted(`${crop.alike} alike`)),
    element("div", { className: "choices" }, button("Yes", asked, "yes"), button("No", null, "no"),
      others.length > 0 && element("select", { ariaLabel: "Another class", onchange }, new Option("Other", ""), ...others)),
  );
  return crop.card;
}

function focus(next) {
  current = Math.min(Math.max(next, 0), crops.length - 1);
  crops.forEach(({ card }, place) => { card.ariaCurrent = place === current; });
  crops[current]?.card.scrollIntoView({ block: "nearest" });
  $("grid-undo").disabled = !answered.length;
}

function mark(crop, name) {
  crop.answer = name;
  crop.card.dataset.answer = name === undefined ? "" : name === null ? "no" : "yes";
  crop.stamp.hidden = name === undefined;
  crop.stamp.textContent = name ?? `not ${asked}`;
  coloured(crop.stamp, name);
}

async function answer(crop, name) {
  if (!crop) return;
  try {
    const progress = await post("answer", { edition, class: asked, crop: crop.crop, name });
    showProgress(progress);
    answered.push([crop, crop.answer, progress.edited]);
  } catch (error) {
    if (error.status === OUTDATED) await showGrid(asked);
    throw error;
  }
  mark(crop, name);
  focus(crops.indexOf(crop) + 1);
}

async function undo() {
  if (!answered.length) return;
  const [crop, before, edited] = answered.pop();
  if (edited) showProgress((await post("undo")).progress);
  mark(crop, before);
  focus(crops.indexOf(crop));
}

async function more() {
  await post("pass", { edition, class: asked, crops: crops.map(({ crop }) => crop) }).catch(() => {});
  await showGrid(asked);
}

$("more").addEventListener("click", () => inTurn(more));
$("grid-undo").addEventListener("click", () => inTurn(undo));
