// Turns the server's messages, from the stream or the record, into the parts of an answer.

import { boot, options, post } from "./core.js";

/** @typedef {import("./types.js").Turn} Turn */

/** Of a longer text only the start is drawn. */
const tooLong = 4_000_000;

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

/**
 * How a message is drawn, if it is.
 * @param {any} wire
 * @returns {{kind: string, text: string, file?: string, more?: boolean} | undefined}
 */
function partOf({ author, recipient, channel, content, metadata }) {
  const type = content.content_type;
  if (metadata.is_visually_hidden_from_conversation || metadata.reasoning_recap_type === "hide_all") return undefined;
  if (type === "multimodal_text") {
    const file = /file_\w+/.exec(content.parts[0].asset_pointer)?.[0];
    return file ? { kind: "gallery", text: metadata.image_gen_title, file, more: metadata.standin?.more } : { kind: "image", text: metadata.image_gen_title };
  }
  if (type === "reasoning_recap") return { kind: "label", text: content.content };
  if (type === "thoughts") return { kind: "reasoning", text: content.thoughts.map((/** @type {any} */ thought) => thought.summary).join("\n") };
  if (metadata.reasoning_title) return { kind: "reasoning", text: metadata.reasoning_title };
  if (metadata.image_gen_task_id) return { kind: "task", text: "" };
  if (metadata.chatgpt_sdk) return { kind: "widget", text: "" };
  if (recipient === "canmore.create_textdoc") return { kind: "canvas", text: /"content":"(.*?)"?\}?$/s.exec(content.parts[0])?.[1] ?? "" };
  if (author.role !== "assistant" || recipient !== "all") return undefined;
  const text = metadata.model_dil_v2?.fallbackMarkdown ?? content.blocks?.[0].markdown ?? content.parts[0];
  return { kind: channel === "commentary" ? "remark" : "text", text };
}

/** Takes in a new message, or a later state of one. @param {Turn} turn @param {any} wire */
export function absorb(turn, wire) {
  const { id, metadata } = wire;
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

/** @param {import("./types.js").Message} message */
async function loadPicture(message) {
  const link = await fetch(`/backend-api/files/download/${message.file}`, { headers: { Authorization: `Bearer ${boot.accessToken}` } });
  const picture = await fetch((await link.json()).download_url);
  message.source = URL.createObjectURL(await picture.blob());
}

/** Whether a turn's picture is still being made, after its response has closed. @param {Turn} turn */
export function awaitsPicture({ messages }) {
  return messages.some(({ kind }) => kind === "task") && !messages.some(({ source, more }) => source && !more);
}

/** Brings the HTML of some turns up to their text, and returns how much text that was. @param {Turn[]} turns */
export async function renderStale(turns) {
  const changed = turns.filter((turn) => turn.messages.some((message) => message.stale));
  const stale = changed.flatMap((turn) => turn.messages.filter((message) => message.stale));
  for (const message of stale) message.stale = false;
  const written = stale.filter((message) => message.kind === "text" && (message.text || message.html));
  const texts = written.map(({ text, sources }) => ({ Text: text.length > tooLong ? text.slice(0, 10_000) : text, Sources: sources }));
  await Promise.all(stale.filter((message) => message.file).map(loadPicture));
  if (texts.length) {
    const pages = await (await post("/standin/render", { Layout: options.Layout, Code: options.Code, Texts: texts })).json();
    written.forEach((message, at) => message.html = pages[at]);
  }
  for (const turn of changed) turn.answerChanged = true;
  return texts.reduce((sum, { Text }) => sum + Text.length, 0);
}
