// Keeps the address in step with a thread that is getting its id.

import { options, passGate, pathOf, redraw, september, state, uuid } from "./core.js";
import { reportRoute } from "./socket.js";

/** @param {string} path */
function replaceRoute(path) {
  history.replaceState(null, "", path);
  reportRoute(location.pathname);
  redraw();
}

export function enterProvisionalRoute() {
  history.pushState(null, "", pathOf({ ...state.thread, id: (september ? "local-chatgpt%3A" : "WEB:") + uuid() }));
  reportRoute(location.pathname);
}

/** Leaves the provisional route for the thread's id, or for a new chat if it got none. @param {import("./types.js").Thread} thread */
export async function enterStableRoute(thread) {
  if (thread.id && options.IDGate) await passGate("IDGate");
  const start = thread.project ? `/g/${thread.project}${thread.project.startsWith("g-p-") ? "/project" : ""}` : "/";
  if (thread === state.thread) replaceRoute(thread.id ? pathOf(thread) : start);
}
