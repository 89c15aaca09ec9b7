// The list of classes. It filters the gallery, picks the brush in a scene, and toggles tags when tagging.

import { $, badge, clipped, element, inTurn, loadOverview, post, state, swatch } from "./shared.js";

const KEYS = 9;

let list = { heading: "", entries: [], pressed: () => false, choose: () => {} };

// An entry is a class of the overview or a stand-in for one; it may have a `key` and a `label`.
export function showClasses(next = list) {
  list = next;
  const typed = typedName();
  const entries = typed ? matches(typed) : list.entries;
  const rows = entries.map((entry) => row(entry, () => list.choose(entry.name)));
  if (typed && !state.overview.classes.some(({ name }) => name.toLowerCase() === typed.toLowerCase())) {
    rows.push(row({ label: `Add “${typed}”` }, () => addClass(typed)));
  }
  if (typed) rows[0]?.firstChild.classList.add("match");
  if (!rows.length) rows.push(element("li", { className: "hint muted" }, "Press /, type the name of something in the picture, and press Enter."));
  $("classes-heading").textContent = list.heading;
  $("classes").replaceChildren(...rows);
}

export function chooseByKey(key) {
  const entry = list.entries.find((candidate) => candidate.key === key);
  return entry && list.choose(entry.name);
}

// Keys keep their classes from scene to scene if there are enough. If not, the `favoured` names get them first.
export function keyed(classes, favoured = []) {
  const named = classes.filter((row) => !row.background);
  if (named.length > KEYS) named.sort((a, b) => favoured.includes(b.name) - favoured.includes(a.name));
  return named.map((row, place) => ({ ...row, key: place < KEYS ? String(place + 1) : "" }));
}

const typedName = () => $("class-name").value.trim();

function matches(typed) {
  const place = ({ name }) => (name ?? "").toLowerCase().indexOf(typed.toLowerCase());
  return list.entries
    .filter((entry) => place(entry) >= 0)
    .sort((a, b) => place(a) - place(b) || a.name.length - b.name.length);
}

function row(entry, action) {
  const onclick = () => {
    $("class-name").value = "";
    document.activeElement.blur();
    inTurn(action);
  };
  const button = element(
    "button",
    { onclick, ariaPressed: list.pressed(entry.name) },
    entry.key !== undefined && element("kbd", {}, entry.key.toUpperCase()),
    swatch(entry.name),
    clipped(entry.label ?? entry.name),
    entry.verdict && entry.verdict !== "good" && Object.assign(badge(entry.verdict), { title: entry.reason }),
    entry.key === undefined && element("span", { className: "number muted" }, entry.scenes?.toLocaleString("en")),
  );
  return element("li", {}, button);
}

async function addClass(typed) {
  const { name } = await post("/api/classes", { name: typed });
  await loadOverview();
  await list.choose(name);
}

$("class-name").addEventListener("input", () => showClasses());
$("add-class").addEventListener("submit", (event) => {
  event.preventDefault();
  if (typedName()) $("classes").querySelector("button")?.click();
  else $("class-name").blur();
});
