// Keeps the address in step with a thread that is getting its id.

import { options, passGate, pathOf, redraw, september, state, uuid } from "./core.js";
import { reportRoute } from "./socket.js";

/** @param {string} path */
function replaceRoute(path) {
  history.replaceState(null, "", path);
  reportRoute(location.pathname);
  redraw();
}

const temporary = "?temporary-chat=true";

export function enterProvisionalRoute() {
  if (state.thread.temporary) return;
  history.pushState(null, "", pathOf({ ...state.thread, id: (september ? "local-chatgpt%3A" : "WEB:") + uuid() }));
  reportRoute(location.pathname);
}

/** A temporary chat's id enters the address after its first answer. @param {import("./types.js").Thread} thread */
export function enterTemporaryRoute(thread) {
  if (thread.temporary && thread.id && thread === state.thread && !options.TemporaryKeepsRoute) replaceRoute(pathOf(thread) + temporary);
}

/** Leaves the provisional route for the thread's id, or for a new chat if it got none. @param {import("./types.js").Thread} thread */
export async function enterStableRoute(thread) {
  if (thread.temporary) return;
  if (thread.id && options.IDGate) await passGate("IDGate");
  const start = thread.project ? `/g/${thread.project}${thread.project.startsWith("g-p-") ? "/project" : ""}` : "/";
  if (thread === state.thread) replaceRoute(thread.id ? pathOf(thread) : start);
}
