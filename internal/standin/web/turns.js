// Starting and stopping a turn.

import { enterProvisionalRoute, enterStableRoute, enterTemporaryRoute } from "./address.js";
import { options, passGate, post, redraw, runningTurn, sleep, state, uuid } from "./core.js";
import { showRefusal } from "./dialogs.js";
import { modelRequest } from "./picker.js";
import { Reply, request } from "./stream.js";

/** @typedef {import("./types.js").Turn} Turn */
/** @typedef {import("./types.js").Thread} Thread */

/** Posts a send, and again if the server is busy. @param {object} body @param {AbortSignal} signal */
async function send(body, signal) {
  const response = await request(false, body, signal);
  if (response.status !== 429 || (await response.clone().json()).detail.code !== "try_again") return response;
  await sleep(200);
  return request(false, body, signal);
}

/**
 * Sends a prompt in the open thread and follows the reply.
 * @param {string} prompt
 * @param {object} source
 * @param {{id: string, name: string}[]} [source.files]
 * @param {string[]} [source.hints] of the tools that are on
 * @param {Turn} [source.replaces] the turn that is edited or regenerated
 * @param {boolean} [source.regenerate]
 * @param {() => void} [source.shown]
 * @param {() => void} [source.refused]
 */
export async function sendPrompt(prompt, { files = [], hints = [], replaces, regenerate, shown, refused }) {
  const { thread } = state;
  const before = thread.turns;
  const kept = replaces ? before.slice(0, before.indexOf(replaces)) : before;
  const parent = kept.at(-1);
  const { model, effort, client } = modelRequest();
  /** @type {Turn} */
  const turn = {
    id: replaces && regenerate ? replaces.id : uuid(), prompt, messages: [], ending: "", problem: "",
    files: replaces?.files ?? files.map((file) => file.name),
    versions: replaces && [...replaces.versions ?? [], replaces],
  };
  const abort = new AbortController();
  const body = {
    action: regenerate ? "variant" : "next",
    messages: [{ id: turn.id, author: { role: "user" }, create_time: Date.now() / 1000, content: { content_type: "text", parts: [prompt] }, metadata: { attachments: files, system_hints: hints } }],
    system_hints: hints,
    conversation_id: thread.id || undefined,
    parent_message_id: parent ? parent.messages.at(-1)?.id ?? parent.id : "client-created-root",
    model,
    thinking_effort: effort,
    conversation_mode: thread.project ? { kind: "gizmo_interaction", gizmo_id: thread.project } : { kind: "primary_assistant" },
    client_contextual_info: { ...client, replaces: replaces?.id, kind: replaces && (regenerate ? "regenerate" : "edit") },
    history_and_training_disabled: thread.temporary || undefined,
    supported_encodings: ["v1"],
  };
  const pending = send(body, abort.signal).catch(() => undefined);

  if (options.TurnGate) await passGate("TurnGate");
  if (thread !== state.thread) return;
  showRefusal("");
  shown?.();
  thread.turns = [...kept, turn];
  turn.justSent = true;
  setTimeout(() => {
    turn.justSent = false;
    redraw();
  }, 2000);
  if (!thread.id) enterProvisionalRoute();
  state.pinned = true;
  redraw();

  const response = await pending;
  if (response?.ok) {
    await new Reply(thread, turn, (id) => named(thread, turn, id)).follow({ response, abort });
    enterTemporaryRoute(thread);
  } else if (response?.status === 429) {
    const { detail } = await response.json();
    if (thread !== state.thread) return;
    thread.turns = before;
    if (!thread.id) void enterStableRoute(thread);
    refused?.();
    showRefusal(detail.message);
  } else {
    Object.assign(turn, { ending: "error", problem: "Something went wrong", answerChanged: true });
  }
  redraw();
}

/** @param {Thread} thread @param {Turn} turn @param {string} id */
function named(thread, turn, id) {
  thread.id = id;
  if (!location.pathname.endsWith(id)) void enterStableRoute(thread);
  if (turn.stopWanted && thread === state.thread) stopReply();
}

/** Asks the server to stop, and reports whether there was a reply under way. */
export function stopReply() {
  const turn = runningTurn();
  if (!turn) return false;
  turn.stopWanted = true;
  if (state.thread.id) void post("/backend-api/stop_conversation", { conversation_id: state.thread.id, message_id: turn.id });
  return true;
}

/** Picks up a reply that was under way when its conversation was opened. */
export function resumeReply() {
  const turn = runningTurn();
  if (turn) void new Reply(state.thread, turn, () => {}).follow();
}
