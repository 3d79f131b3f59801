// Loads a saved conversation, as a paged list of messages or as a tree.

import { boot, options, passGate, redraw, state, unveil } from "./core.js";
import { absorb, awaitsPicture, renderStale } from "./messages.js";

/** @typedef {import("./types.js").Turn} Turn */
/** @typedef {import("./types.js").Older} Older */

/** Gives a route's JSON, or the status with which it was refused. @param {string} path @returns {Promise<any>} */
async function get(path) {
  const hidden = options.OpaqueStream || options.HideRecord;
  const response = await fetch((hidden ? "/api/talk/past" : "/backend-api") + path, {
    headers: { "Authorization": `Bearer ${boot.accessToken}`, ...state.thread.turns.length > 0 && { "X-Standin-Open": "true" } },
  });
  const body = await response.text();
  return response.ok ? JSON.parse(hidden ? unveil(body) : body) : response.status;
}

/** @param {string} id */
function getRecord(id) {
  const name = encodeURIComponent(id);
  return get(options.TreeRecord ? `/conversation/${name}` : `/conversations/${name}?num_turns=${options.PageSize || 10}&include_has_versions=true`);
}

/** The messages of the current branch, in order. @param {any} record @returns {any[]} */
function messagesOf(record) {
  if (!record.mapping) return record.messages;
  const messages = [];
  for (let node = record.mapping[record.current_node]; node.message; node = record.mapping[node.parent]) messages.push(node.message);
  return messages.reverse();
}

/** @param {any[]} messages @returns {Turn[]} */
function turnsOf(messages) {
  /** @type {Turn[]} */
  const turns = [];
  for (const wire of messages) {
    const turn = turns.at(-1);
    if (wire.author.role === "user") {
      const { attachments, standin } = wire.metadata;
      turns.push({
        id: wire.id, prompt: wire.content.parts[0], messages: [], ending: "finished", problem: "",
        files: attachments.map((/** @type {{name: string}} */ file) => file.name),
        versions: standin?.versions.flatMap(turnsOf), branchedFrom: standin?.branchedFrom,
      });
    } else if (turn) {
      absorb(turn, wire);
      turn.ending = wire.status === "in_progress" ? "" : turn.outcome ?? "finished";
    }
  }
  return turns;
}

/** One page of the list, ready to draw. @param {string} id @param {any} page @returns {Promise<{turns: Turn[], older?: Older}>} */
async function listPage(id, page) {
  const turns = turnsOf(page.messages);
  await renderStale(turns);
  if (!page.page_info.has_previous_page) return { turns };
  const older = async () => {
    const size = options.PageSize ? `&num_turns=${options.PageSize}` : "";
    const next = await get(`/conversations/${id}/messages?before=${page.page_info.start_cursor}${size}`);
    return typeof next === "number" ? undefined : listPage(id, next);
  };
  const rest = options.PageSize ? undefined : await older();
  return rest ? { turns: [...rest.turns, ...turns] } : { turns, older };
}

/** The last page of a tree's turns, ready to draw. @param {Turn[]} all @returns {Promise<{turns: Turn[], older?: Older}>} */
async function treePage(all) {
  const turns = all.splice(-options.PageSize);
  await renderStale(turns);
  return all.length ? { turns, older: () => passGate("OlderGate").then(() => treePage(all)) } : { turns };
}

/**
 * Gives a conversation's latest turns, or the status with which it was refused.
 * @param {string} id
 * @returns {Promise<number | {title: string, project: string, archived: boolean, turns: Turn[], older?: Older}>}
 */
export async function loadConversation(id) {
  // Asked first: a reply that ends in between can still be resumed.
  const { status } = await get(`/conversation/${encodeURIComponent(id)}/stream_status`);
  const record = await getRecord(id);
  if (typeof record === "number") return record;
  const page = await (record.mapping ? treePage(turnsOf(messagesOf(record))) : listPage(id, record));
  const last = page.turns.at(-1);
  if (last && status === "IS_STREAMING") last.ending = "";
  return { title: record.title, project: record.gizmo_id, archived: record.is_archived, ...page };
}

/** Loads the conversation again after an answer, and takes that turn from it. @param {import("./types.js").Thread} thread @param {Turn} turn */
export async function reloadTurn(thread, turn) {
  const record = await getRecord(thread.id);
  if (typeof record === "number" || !thread.turns.includes(turn)) return;
  let ours = false;
  for (const wire of messagesOf(record)) {
    if (wire.author.role === "user") ours = wire.id === turn.id;
    else if (ours) absorb(turn, wire);
  }
  await renderStale([turn]);
  redraw();
}

/** Takes a message that a task has added to a conversation. @param {any} frame */
export async function takeUpdate(frame) {
  const { payload } = frame.line ? JSON.parse(unveil(frame.line)) : frame;
  const turn = state.thread.turns.findLast(awaitsPicture);
  if (!turn || payload.conversation_id !== state.thread.id) return;
  absorb(turn, payload.update_content.message);
  await renderStale([turn]);
  redraw();
}
