// Renaming, merging and deleting a class.

import { note, place } from "./place.js";
import { inTurn, loadOverview, post } from "./server.js";
import { $, count, folded, state, tagging } from "./shared.js";

let edited;
let deleting;

export function editClass(name) {
  [edited, deleting] = [name, false];
  $("class-heading").textContent = `The class “${name}”`;
  $("class-new-name").value = name;
  $("class-names").replaceChildren(...others().map((row) => new Option(row.name)));
  explain();
  $("class-dialog").showModal();
  $("class-new-name").select();
}

// `to` is null to delete the class. This gives its new name.
export async function renameClass(name, to) {
  const renamed = (await post("rename-class", { name, to })).name;
  for (const key of ["name", "grid"]) if (place()[key] === name) note({ [key]: renamed ?? "" });
  await loadOverview();
  dispatchEvent(new Event("classes-changed"));
  return renamed;
}

const others = () => state.overview.classes.filter((row) => row.name !== edited);

function explain() {
  const host = others().find((row) => folded(row.name) === folded($("class-new-name").value.trim()));
  const scenes = count(state.overview.classes.find((row) => row.name === edited)?.scenes ?? 0, "scene");
  const files = tagging() ? "This rewrites tags.csv, and cannot be undone." : "Your data's own files are not changed.";
  $("class-save").textContent = host ? "Merge" : "Rename";
  $("class-delete").textContent = deleting ? `Delete from ${scenes}` : "Delete";
  $("class-note").textContent = deleting ? files
    : host ? `In ${scenes}, it becomes “${host.name}”. ${tagging() ? "" : "Merging cannot be undone. "}${files}`
    : "Give it the name of another class to merge the two.";
}

function finish(to) {
  $("class-dialog").close();
  inTurn(() => renameClass(edited, to));
}

$("class-new-name").addEventListener("input", explain);
$("class-cancel").addEventListener("click", () => $("class-dialog").close());
$("class-delete").addEventListener("click", () => {
  if (deleting) return finish(null);
  deleting = true;
  explain();
});
$("class-form").addEventListener("submit", (event) => {
  event.preventDefault();
  finish($("class-new-name").value);
});
