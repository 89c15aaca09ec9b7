// Zooming with the wheel. What is under the pointer stays there, so zooming out and in again also pans.

import { $ } from "./shared.js";

const MAX_ZOOM = 12;
const DOUBLING = 250; // of the wheel's travel

// The picture's size over its fitted size, and its centre's offset from the stage's, in pixels.
let view;

export const resetZoom = () => show({ zoom: 1, x: 0, y: 0 });

function show(next) {
  view = next;
  $("picture").style.setProperty("--zoom", view.zoom);
  $("picture").style.translate = `calc(${view.x}px - 50%) calc(${view.y}px - 50%)`;
}

$("stage").addEventListener("wheel", (event) => {
  event.preventDefault();
  const zoom = Math.min(Math.max(view.zoom * 2 ** (-event.deltaY / DOUBLING), 1), MAX_ZOOM);
  const growth = zoom / view.zoom;
  const [stage, picture] = [$("stage"), $("picture")].map((node) => node.getBoundingClientRect());
  const offset = (axis, side) => {
    const pointer = event[axis] - stage[axis] - stage[side] / 2;
    const slack = (picture[side] / view.zoom) * (zoom - 1) / 2;
    return Math.min(Math.max(pointer + (view[axis] - pointer) * growth, -slack), slack);
  };
  show({ zoom, x: offset("x", "width"), y: offset("y", "height") });
}, { passive: false });
