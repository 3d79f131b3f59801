// Editing, regenerating, the viewer of versions, and branching.

import { control, h, iconButton, options, redraw, runningTurn, september, state, t, textButton } from "./core.js";
import { createEditor, serialise } from "./editor.js";
import { menuItem, menuTrigger, submenu } from "./menu.js";
import { followLink, navigate } from "./router.js";
import { sendPrompt } from "./turns.js";

/** @typedef {import("./types.js").Turn} Turn */

/** @param {Turn} turn @param {boolean} editing */
function setEditing(turn, editing) {
  Object.assign(turn, { editing, promptChanged: true });
  redraw();
}

/** @param {Turn} turn */
export function editButton(turn) {
  return control("edit", () => iconButton("Edit message", "✎", { click: () => setEditing(turn, true) }));
}

/** Whether a turn can be replaced now: the page may still be showing one that already was. @param {Turn} turn */
function replaceable(turn) {
  return !runningTurn() && state.thread.turns.includes(turn);
}

/** @param {Turn} turn */
export function editForm(turn) {
  const area = document.createElement("textarea");
  area.value = turn.prompt.slice(0, options.EditorLimit || undefined);
  const send = () => {
    const prompt = editor ? serialise(editor.read()) : area.value;
    if (!prompt.trim() || !replaceable(turn)) return;
    setEditing(turn, false);
    void sendPrompt(prompt, { replaces: turn });
  };
  const attributes = { "role": "textbox", "aria-label": t("Edit message") };
  const editor = september ? createEditor({ attributes, changed() {}, enter: send, paste: () => false }) : undefined;
  editor?.write(area.value);
  const submit = (/** @type {Event} */ event) => {
    event.preventDefault();
    send();
  };
  return h(september ? "form" : "div", { class: "bubble editing", submit }, editor?.element ?? area,
    h("div", { class: "row" }, textButton("Cancel", { click: () => setEditing(turn, false) }),
      control("edit-send", () => textButton("Send", september ? { type: "submit" } : { click: send }))));
}

/** @param {Turn} turn */
export function regenerateButton(turn) {
  const again = () => replaceable(turn) && void sendPrompt(turn.prompt, { replaces: turn, regenerate: true });
  return menuTrigger(iconButton("Regenerate response", "↻"), () => [menuItem("Try again", again)]);
}

/** @param {Turn} turn */
function branchFrom(turn) {
  const path = `/branch/${state.thread.id}/${turn.messages.findLast((message) => message.text)?.id}`;
  if (options.BranchNewTab) window.open(path, "_blank", "noopener");
  else void navigate(path);
}

/** @param {Turn} turn */
export function moreButton(turn) {
  const item = (/** @type {string} */ label) => control("branch", () => menuItem(label, () => branchFrom(turn)));
  return menuTrigger(iconButton("More actions", "⋯"), () => [
    ...(options.BranchSubmenu ? [submenu("Open new branch", () => item("Branch in new Chat"))] : item("Branch in new chat")),
    menuItem("Copy link", () => navigator.clipboard.writeText(location.href)),
  ]);
}

/** The line under the last turn that a branch took from its parent. @param {Turn} turn */
export function divider({ branchedFrom: parent }) {
  if (!parent) return [];
  return control("divider", () => h("p", { class: "small" }, "Branched from ", h("a", { href: `/c/${parent.id}`, click: followLink }, parent.title)));
}

/** Opens the read-only viewer, which is no role=dialog. @param {Turn[]} versions */
function showVersions(versions) {
  const panel = h("div", { class: "dialog" });
  const viewer = h("div", { "id": "modal-conversation-turn-variants", "data-testid": "modal-conversation-turn-variants", "class": "backdrop" }, panel);
  const show = (/** @type {number} */ at) => {
    const version = versions[at];
    if (!version) return;
    const current = at === versions.length - 1;
    const branch = () => {
      viewer.remove();
      branchFrom(version);
    };
    panel.replaceChildren(
      h("header", {},
        iconButton("Previous version", "‹", { disabled: at === 0, click: () => show(at - 1) }),
        h("h2", {}, current ? "Current version" : `Version ${at + 1}`),
        iconButton("Next version", "›", { disabled: current, click: () => show(at + 1) }),
        iconButton("Close", "✕", { click: () => viewer.remove() })),
      h("div", { class: "user" }, h("div", { class: "bubble whitespace-pre-wrap" }, version.prompt)),
      h("p", {}, version.problem || version.messages.map((message) => message.text).join("\n")),
      current ? "" : textButton("Branch to a new chat", { click: branch }));
  };
  show(versions.length - 1);
  document.body.append(viewer);
}

/** @param {Turn} turn */
export function versionsButton(turn) {
  const { versions } = turn;
  if (!versions?.length) return [];
  return control("versions", () => iconButton("See versions", "☰", {
    "data-testid": !september && "variants-turn-action-button",
    "click": () => showVersions([...versions, turn]),
  }));
}
