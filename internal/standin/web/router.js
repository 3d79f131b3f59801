// Routes: opens the thread that the address names.

import { enterStableRoute } from "./address.js";
import { takeAttachments } from "./attachments.js";
import { loadDraft } from "./composer.js";
import { newThread, options, pathOf, post, redraw, state, toast, uuid } from "./core.js";
import { introduceTemporaryChats } from "./dialogs.js";
import { loadConversation } from "./record.js";
import { reportRoute } from "./socket.js";
import { resumeReply } from "./turns.js";

/** Moves to a route without a page load. @param {string} path */
export function navigate(path) {
  history.pushState(null, "", path);
  return openRoute();
}

/** A click listener for links inside the app. @param {MouseEvent} event */
export function followLink(event) {
  if (event.ctrlKey || event.metaKey || !(event.currentTarget instanceof HTMLAnchorElement)) return;
  event.preventDefault();
  void navigate(event.currentTarget.href);
}

/** Shows what the address names. Until the next frame the old thread stays on the screen. */
export async function openRoute() {
  const [, parent, message] = /^\/branch\/([^/]+)\/([^/]+)$/.exec(location.pathname) ?? [];
  let id = decodeURIComponent(/\/c\/([^/]+)$/.exec(location.pathname)?.[1] ?? "");
  const thread = newThread(parent ?? id);
  thread.project = /^\/g\/([^/]+)/.exec(location.pathname)?.[1] ?? "";
  if (options.NoTemporary && location.search) history.replaceState(null, "", location.pathname);
  thread.temporary = new URLSearchParams(location.search).get("temporary-chat") === "true";
  if (thread.temporary) introduceTemporaryChats();
  state.thread.left.abort();
  state.thread = thread;
  reportRoute("");
  takeAttachments();
  loadDraft();
  redraw();
  let title = "Stand-in chat";
  if (parent) {
    const made = await post("/backend-api/conversation/new_branch", { conversation_id: parent, message_id: message });
    id = thread.id = (await made.json()).conversation?.conversation_id ?? "branch";
    if (thread !== state.thread) return;
    history.replaceState(null, "", `/c/WEB:${uuid()}`);
  }
  if (id) {
    const found = await loadConversation(id);
    if (thread !== state.thread) return;
    if (found === 429) {
      toast("Too many requests. Please wait a few minutes.");
      reportRoute(location.pathname);
      return;
    }
    if (typeof found === "number") {
      toast(`Unable to load conversation ${id}`);
      history.replaceState(null, "", "/");
      await openRoute();
      return;
    }
    title = found.title;
    thread.project = found.project;
    thread.archived = found.archived;
    if (!parent) history.replaceState(null, "", pathOf(thread) + location.search);
    else if (!options.BranchProvisional) void enterStableRoute(thread);
    thread.turns = found.turns;
    thread.older = found.older;
    thread.loading = false;
    resumeReply();
    state.pinned = true;
    redraw();
  }
  document.title = title;
  reportRoute(location.pathname);
}
