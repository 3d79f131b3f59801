// Turns the server's messages, from the stream or the record, into the parts of an answer.

import { options, post } from "./core.js";

/** @typedef {import("./types.js").Turn} Turn */

/** What a message's citation marks refer to. @param {any} metadata */
function sourcesOf(metadata) {
  /** @type {Record<string, import("./types.js").Citation>} */
  const sources = {};
  for (const { matched_text: mark, items } of metadata.content_references ?? []) {
    if (items) sources[mark.slice("_cite_".length, -1)] = { Title: items[0].title, URL: items[0].url };
  }
  for (const result of Object.values(metadata.model_dil_v2?.appData?.opGenui.componentResults ?? {})) {
    for (const item of result.state.items) sources[item.ref_id] = { Title: item.source_label, URL: item.url };
  }
  return sources;
}

/** How a message is drawn, if it is. @param {any} wire @returns {{kind: string, text: string} | undefined} */
function partOf({ content, metadata = {} }) {
  if (metadata.is_visually_hidden_from_conversation) return undefined;
  if (content.content_type === "multimodal_text") return { kind: "image", text: metadata.image_gen_title };
  if (content.content_type === "reasoning_recap") return { kind: "label", text: content.content };
  return { kind: "text", text: content.parts[0] };
}

/** Takes in a new message, or a later state of one. @param {Turn} turn @param {any} wire */
export function absorb(turn, wire) {
  const { id, metadata = {} } = wire;
  if (metadata.is_error) {
    Object.assign(turn, { problem: wire.content.parts[0], outcome: metadata.error_code ? "limited" : "error" });
    return;
  }
  if (metadata.finish_details?.type === "max_tokens") turn.outcome = "cut-off";
  const part = partOf(wire);
  if (!part) return;
  let message = turn.messages.find((known) => known.id === id);
  if (!message) {
    message = { id, kind: "", text: "", html: "", model: metadata.model_slug };
    turn.messages.push(message);
  }
  const next = { ...part, sources: sourcesOf(metadata) };
  message.stale ||= message.kind !== next.kind || message.text !== next.text || JSON.stringify(message.sources) !== JSON.stringify(next.sources);
  Object.assign(message, next);
}

/** Brings the HTML of some turns up to their text, and returns how much text that was. @param {Turn[]} turns */
export async function renderStale(turns) {
  const changed = turns.filter((turn) => turn.messages.some((message) => message.stale));
  const stale = changed.flatMap((turn) => turn.messages.filter((message) => message.stale));
  for (const message of stale) message.stale = false;
  const written = stale.filter((message) => message.kind === "text" && (message.text || message.html));
  const texts = written.map(({ text, sources }) => ({ Text: text, Sources: sources }));
  if (texts.length) {
    const pages = await (await post("/standin/render", { Layout: options.Layout, Code: options.Code, Texts: texts })).json();
    written.forEach((message, at) => message.html = pages[at]);
  }
  for (const turn of changed) turn.answerChanged = true;
  return texts.reduce((sum, { Text }) => sum + Text.length, 0);
}
