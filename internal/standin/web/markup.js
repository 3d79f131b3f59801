// The markup of a turn, in each layout.

import { gallery, generatedImage, wireAnswer } from "./artifacts.js";
import { control, h, iconButton, logClick, options, picture, redraw, september, state, t, textButton } from "./core.js";
import { awaitsPicture } from "./messages.js";
import { divider, editButton, editForm, moreButton, regenerateButton, versionsButton } from "./rework.js";
import { withPills } from "./tools.js";

/** @typedef {import("./types.js").Turn} Turn */
/** @typedef {import("./types.js").Message} Message */

/** @param {string} text */
function heading(text) {
  return h("h4", { class: "sr-only" }, t(text));
}

/** @param {string} label @param {() => string} text */
function copyButton(label, text) {
  const click = () => navigator.clipboard.writeText(text());
  return iconButton(label, "❐", { "data-testid": !september && "copy-turn-action-button", click });
}

/** @param {...(HTMLElement | HTMLElement[])} buttons */
function actionBar(...buttons) {
  return h("div", { class: september ? "turn-action-controls actions" : "actions" }, ...buttons);
}

/** September's attributes for one message. @param {number} index @param {number} place @param {string} role @param {string} ids */
function unit(index, place, role, ids) {
  const key = `fallback-turn-${index}:${place}:${role}`;
  return {
    content: { "data-content-search-unit-key": options.UnitKeys !== "chatgpt" && key },
    chatgpt: {
      "data-chatgpt-search-unit-key": options.UnitKeys !== "content" && key,
      "data-chatgpt-search-message-ids": !options.NoMessageIDs && ids,
    },
  };
}

/** @param {Turn} turn */
function promptBubble(turn) {
  const long = options.FoldAt > 0 && turn.prompt.length > options.FoldAt;
  const folded = long && !turn.unfolded;
  const shown = folded && september ? `${turn.prompt.slice(0, options.FoldAt)}…` : turn.prompt;
  const text = h("div", { class: "whitespace-pre-wrap", dir: "auto" }, withPills(shown));
  const toggle = long && textButton(folded ? "Show more" : "Show less", {
    "class": "link",
    "aria-expanded": String(!folded),
    ...(september ? { "data-thread-find-skip": "true" } : { "data-testid": "collapsible-user-message-toggle" }),
    click() {
      turn.unfolded = folded;
      turn.promptChanged = true;
      redraw();
    },
  });
  if (september) return h("div", { "class": "bubble", "data-user-message-bubble": "true" }, h("div", { "data-search-result-target": "" }, text), toggle);
  if (!long) return h("div", { class: "bubble" }, text);
  return h("div", { "class": "bubble", "data-testid": "collapsible-user-message-root" },
    h("div", { "class": folded && "folded", "data-testid": "collapsible-user-message-content" }, text), toggle);
}

/** The content of the user's half of a turn. @param {Turn} turn @param {number} index */
export function promptNodes(turn, index) {
  const body = [
    ...(turn.files ?? []).map((name) => h("div", { "class": "chip", "role": "group", "aria-label": name }, name)),
    turn.editing ? editForm(turn) : promptBubble(turn),
  ];
  const actions = !turn.editing && actionBar(copyButton("Copy message", () => turn.prompt), editButton(turn), versionsButton(turn));
  if (september) {
    const marks = unit(index, 0, "user", turn.id);
    return [heading("You said:"), h("div", marks.chatgpt, h("div", { class: "user", ...marks.content }, body, actions))];
  }
  const marks = { "data-message-author-role": "user", "data-message-id": !options.NoMessageIDs && turn.id };
  return [heading("You said:"), h("div", { class: "user" }, h("div", { class: "user", ...marks }, body), actions)];
}

/** @param {string} text */
function progressLabel(text) {
  if (september) return h("div", {}, h("div", { class: "group/activity-header progress" }, h("span", {}, text)));
  return h("button", { type: "button", class: "progress" }, h("span", { "data-state": "closed" }, text));
}

/** Wraps content as a message of the assistant. @param {{id: string, model?: string}} message @param {number} index @param {number} place @param {HTMLElement} content */
function assistantMessage({ id, model }, index, place, content) {
  const shownID = !options.NoMessageIDs && id;
  if (!september) {
    return h("div", { "data-message-author-role": "assistant", "data-message-id": shownID, "data-message-model-slug": model || false }, h("div", {}, content));
  }
  const marks = unit(index, place + 1, "assistant", `${id} ${id}`);
  return h("div", { ...marks.content, ...marks.chatgpt }, heading("ChatGPT said:"),
    h("div", { "data-chatgpt-selection-conversation-id": state.thread.id, "data-chatgpt-selection-message-id": shownID }, content));
}

/** Drawn bodies, kept so that a change elsewhere in the turn does not parse a long answer again. @type {WeakMap<Message, {html: string, body: HTMLElement}>} */
const bodies = new WeakMap();

/** @param {Message} message */
function answerBody(message) {
  const known = bodies.get(message);
  if (known?.html === message.html) return known.body;
  const body = h("div", september ? { "class": "prose", "data-markdown-text-style": "assistant-message" } : { class: "markdown prose" });
  body.innerHTML = message.html;
  wireAnswer(body, message.id);
  // Set last: filling an element that has dir=auto takes quadratic time in Chromium.
  if (september) body.dir = "auto";
  bodies.set(message, { html: message.html, body });
  return body;
}

/** @param {Turn} turn */
function problemBox(turn) {
  if (turn.ending === "limited") {
    return h("div", { class: "notice" }, h("div", {}, turn.problem), textButton("Upgrade", { click: () => logClick("upgrade") }));
  }
  return h("div", { class: "text-token-text-error notice" }, h("div", {}, h("p", {}, turn.problem)),
    textButton("Retry", { "data-testid": "regenerate-thread-error-button", "click": () => logClick("retry") }));
}

/** A remark or a line of progress, in an answer's style but outside the assistant's unit. @param {string} text @param {string} tone */
function thinkingLine(text, tone) {
  const marks = september ? { "data-markdown-text-style": "assistant-message", "data-markdown-text-tone": tone } : { class: "markdown" };
  return h("div", { class: "progress" }, h("div", marks, h("p", {}, h("span", {}, text))));
}

/** @param {Turn} turn @param {Message} message @param {number} index @param {number} place @returns {HTMLElement[]} */
function partNodes(turn, message, index, place) {
  const { kind, text } = message;
  if (kind === "label") return [progressLabel(text)];
  if (kind === "remark") return [thinkingLine(text, "primary")];
  if (kind === "reasoning") return text.split("\n").filter(Boolean).map((line) => thinkingLine(line, "tertiary"));
  if (kind === "task") return awaitsPicture(turn) ? [progressLabel("Creating image")] : [];
  if (kind === "gallery") return message.source ? [gallery(message)] : [];
  if (kind === "widget") return [h("div", { "data-mcp-app-frame": "" }, h("iframe", { title: "Deep research", sandbox: "" }))];
  if (kind === "canvas") return [h("div", { id: `textdoc-message-${message.id}`, class: "notice" }, h("p", {}, text))];
  return [assistantMessage(message, index, place, kind === "image" ? generatedImage(message) : answerBody(message))];
}

function continueButton() {
  const button = textButton("Continue generating", { click: () => logClick("continue") });
  button.prepend(picture("-rotate-180", "M4.47189 2.5C5.02418 2.5 5.47189 2.94772 5.47189 3.5Z"));
  return button;
}

/** The content of the assistant's half of a turn. @param {Turn} turn @param {number} index */
export function answerNodes(turn, index) {
  const nodes = september ? [h("span", { "hidden": true, "data-chatgpt-agent-turn-start": "" })] : [heading("ChatGPT said:")];
  if (turn.ending === "error" || turn.ending === "limited") {
    return [...nodes, assistantMessage({ id: answerID(turn) }, index, 0, problemBox(turn))];
  }
  const visible = turn.messages.filter((message) => message.kind !== "text" || message.html);
  const thinking = visible.every(({ kind }) => kind === "remark" || kind === "reasoning");
  if (!turn.ending && thinking && !turn.stopHidden) nodes.push(progressLabel(t("Thinking")));
  nodes.push(...visible.flatMap((message, place) => partNodes(turn, message, index, place)));
  if (turn.ending === "cut-off") nodes.push(...control("continue", continueButton));
  return nodes;
}

/** The bar under an answer that looks finished. @param {Turn} turn */
export function answerActions(turn) {
  if (turn.ending === "error" || turn.ending === "limited" || !turn.ending && !turn.actionsShown || awaitsPicture(turn)) return [];
  const source = () => turn.messages.filter((message) => message.kind === "text").map((message) => message.text).join("\n\n");
  return [...control("actions", () => actionBar(copyButton("Copy", source), regenerateButton(turn), moreButton(turn))), ...divider(turn)];
}

/** Names the answer's turn; until the server has, a placeholder does. @param {Turn} turn */
export function answerID(turn) {
  return turn.messages[0]?.id ?? `request-${turn.id}-0`;
}
