// Requests, and the queue that keeps the user's actions in order.

import { $, showProgress, state } from "./shared.js";

// The status of a request that was made on what has since changed.
export const OUTDATED = 412;

export const address = (path, query) => `${path}?${new URLSearchParams(query)}`;
export const get = (name, query = {}) => request(address(`/api/${name}`, query));
export const post = (name, body = {}) =>
  request(`/api/${name}`, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });

async function request(url, options) {
  const response = await fetch(url, options).catch(() => {
    throw new Error("tagmask is not running, so this was not saved. Start it again.");
  });
  const answer = await response.json();
  if (!response.ok) throw Object.assign(new Error(answer.error), { status: response.status });
  return answer;
}

export async function loadOverview() {
  state.overview = await get("overview");
  showProgress(state.overview.progress);
}

let waiting = Promise.resolve();
let queued = 0;

// Actions run one at a time, in order, so that a quick typist's keys reach the scene they were meant for.
// A problem goes when the user next acts, and not when an action that was already waiting runs.
export function inTurn(action, { quietly = false } = {}) {
  if (!quietly) $("problem").hidden = true;
  document.body.ariaBusy = ++queued > 0;
  waiting = waiting.then(() => action()).catch(complain).then(() => { document.body.ariaBusy = --queued > 0; });
}

export function complain({ message }) {
  $("problem").textContent = /^[a-z]+ /.test(message) ? message[0].toUpperCase() + message.slice(1) : message;
  $("problem").hidden = false;
}
