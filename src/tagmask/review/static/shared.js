// What every part of the page uses: its state, the server, and a way to build elements.

export const state = {
  overview: null,
  filter: { name: "", subset: "all", search: "" },
  // The scenes that the filter let through when the gallery was last shown. Edits do not reorder them.
  ids: [],
};

export const $ = (id) => document.getElementById(id);

// Strings become text nodes, so that a name can never be read as markup.
export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter((child) => child || child === 0));
  return node;
}

export function coloured(node, name) {
  const colour = state.overview.classes.find((row) => row.name === name)?.colour;
  if (colour) node.style.setProperty("--colour", colour);
  return node;
}

export const swatch = (name) => coloured(element("span", { className: "swatch" }), name);
export const clipped = (text) => element("span", { className: "clipped", title: text }, text);
export const muted = (text) => element("span", { className: "muted" }, text);
export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

export function badge(text, verdict = text) {
  const node = element("span", { className: "verdict" }, text);
  node.dataset.verdict = verdict;
  return node;
}

export function press(group, value) {
  for (const button of group.children) button.ariaPressed = button.value === value;
}

export const address = (path, query) => `${path}?${new URLSearchParams(query)}`;
export const get = (path, query = {}) => request(address(path, query));
export const post = (path, body = {}) =>
  request(path, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });

async function request(url, options) {
  const response = await fetch(url, options).catch(() => {
    throw new Error("tagmask is not running, so this was not saved. Start it again.");
  });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

let waiting = Promise.resolve();

// Actions run one at a time, in order, so that a quick typist's keys reach the scene they were meant for.
// A problem goes when the user next acts, and not when an action that was already waiting runs.
export function inTurn(action) {
  $("problem").hidden = true;
  waiting = waiting.then(() => action()).catch(complain);
}

function complain(error) {
  $("problem").textContent = error.message;
  $("problem").hidden = false;
}

export function showProgress(progress) {
  const { done, total, behind } = (state.overview.progress = progress);
  $("behind").hidden = !behind || !!state.overview.cannot_retrain;
  const outcome = state.overview.mode === "tag" ? "tagged" : "done";
  $("progress").textContent = `${done.toLocaleString("en")} of ${count(total, "scene")} ${outcome}`;
}

export async function loadOverview() {
  state.overview = await get("/api/overview");
  showProgress(state.overview.progress);
}
