// The form at the foot of the page: the draft, Send and Stop.

import { attachFiles, chips, composerHooks, fileInputs, hasAttachments, isUploading, takeAttachments, takePaste } from "./attachments.js";
import { boot, control, h, iconButton, logClick, options, painters, passGate, picture, post, runningTurn, september, sleep, state, t } from "./core.js";
import { aboveComposer } from "./dialogs.js";
import { createEditor, plainText, serialise } from "./editor.js";
import { modeSwitch, pickerPill } from "./picker.js";
import { plusButton, restoreTool, takeHints, toolChip } from "./tools.js";
import { sendPrompt, stopReply } from "./turns.js";

const attributes = { "role": "textbox", "aria-multiline": "true", "dir": "auto", "aria-label": t("Ask ChatGPT"), "data-virtualkeyboard": "true" };
const editor = createEditor({
  attributes: september ? { ...attributes, "data-composer-markdown": "" } : { ...attributes, id: "prompt-textarea" },
  changed: draftChanged,
  enter: submit,
  paste: takePaste,
});
const trailing = h("div", { class: "row" });

let stopDrawn = false;
let drawn = "";
let empty = true;
let prepared = false;

/** Drafts are kept for each conversation, and one for new chats. */
function draftKey() {
  return `oai/apps/${boot.account}/draft/${state.thread.id}`;
}

function draftChanged() {
  const text = plainText(editor.read());
  if (options.DraftLimit && text.length > options.DraftLimit) {
    editor.write(text.slice(0, options.DraftLimit));
    return;
  }
  empty = text.trim() === "";
  // Storage holds only a few megabytes.
  if (empty || text.length > 200_000) localStorage.removeItem(draftKey());
  else localStorage.setItem(draftKey(), text);
  if (!empty && !prepared && !options.OpaqueStream) {
    void post("/backend-api/f/conversation/prepare", { action: "next", conversation_id: state.thread.id || undefined });
  }
  prepared = !empty;
  drawButtons();
}

function canSend() {
  return (!empty || hasAttachments()) && !options.SendDisabled && !state.thread.loading;
}

/** September's Send, Stop and voice button have the same place and classes. @param {string} label @param {string} glyph @param {string} outline @param {import("./core.js").Attributes} attributes */
function primaryButton(label, glyph, outline, attributes) {
  const button = iconButton(label, glyph, { ...attributes, class: "icon primary size-token-button-composer" });
  button.append(picture("icon-primary-action", outline));
  return button;
}

function stopButton() {
  const click = () => {
    logClick("stop");
    stopReply();
  };
  if (september) return primaryButton("Stop", "■", "M4.5 5.75C4.5 5.05964 5.05964 4.5 5.75 4.5Z", { click });
  return iconButton("Stop streaming", "■", { "class": "icon primary", "id": "composer-submit-button", "data-testid": "stop-button", click });
}

function sendButton() {
  const common = { type: "submit", class: "icon primary", disabled: !canSend() };
  if (september) return primaryButton("Send", "↑", "M9 16V6Z", common);
  return iconButton("Send prompt", "↑", { ...common, "id": "composer-submit-button", "data-testid": "send-button" });
}

/** Send follows the draft at once; Stop comes and goes with the thread's frames. */
function drawButtons() {
  const key = JSON.stringify([stopDrawn, empty, hasAttachments(), canSend(), options.Remove, options.Duplicate]);
  if (key === drawn) return;
  drawn = key;
  if (stopDrawn) trailing.replaceChildren(stopButton());
  else if (empty && !hasAttachments() && september) trailing.replaceChildren(primaryButton("Start Voice", "≋", "M6.44434 1.91675V13Z", { click: () => logClick("voice") }));
  else trailing.replaceChildren(...control("send", sendButton));
}

/** Sends the draft, and reports whether it did. */
export function submit() {
  if (!canSend() || runningTurn()) return false;
  if (options.IgnoreSend || isUploading()) {
    logClick("ignored-send");
    return false;
  }
  const runs = editor.read();
  const prompt = options.AlterPrompt ? serialise(runs).replaceAll('"', "“") : serialise(runs);
  const shown = () => {
    editor.write("");
    restoreTool(editor);
  };
  void sendPrompt(prompt, { files: takeAttachments(), hints: takeHints(runs), shown, refused: () => editor.write(plainText(runs)) });
  return true;
}

/** @param {string} text */
export function setDraft(text) {
  editor.write(text);
}

export function loadDraft() {
  editor.write(localStorage.getItem(draftKey()) ?? "");
  restoreTool(editor);
}

/** Brings back a draft some time after the load, as the site does from its own store. */
export async function restoreLateDraft() {
  if (!options.RestoreDraft) return;
  await sleep(options.RestoreAfter / 1e6);
  if (options.RestoreGate) await passGate("RestoreGate");
  editor.write(options.RestoreDraft);
}

export function buildComposer() {
  composerHooks.changed = drawButtons;
  composerHooks.append = (text) => editor.write(plainText(editor.read()) + text);
  painters.push(() => {
    const turn = runningTurn();
    stopDrawn = turn !== undefined && !turn.stopHidden;
    drawButtons();
  });
  const onSubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    submit();
  };
  const marks = september ? { "data-chatgpt-composer": "", "data-composer-placement": "thread" } : { "data-type": "unified-composer" };
  const inputs = fileInputs();
  const drop = (/** @type {DragEvent} */ event) => {
    event.preventDefault();
    attachFiles([...event.dataTransfer?.files ?? []]);
  };
  const editors = control("composer", () => editor.element).map((element, at) => at ? element.cloneNode(true) : element);
  return h("form", { ...marks, submit: onSubmit, drop, dragover: (event) => event.preventDefault() }, aboveComposer, modeSwitch(), inputs, chips, toolChip,
    h("div", { "class": "composer", "data-composer-body": september },
      plusButton(editor, () => inputs.at(-1)?.click()),
      editors,
      options.Picker !== "switcher" && pickerPill(),
      iconButton(september ? "Dictate" : "Dictate button", "♪", { ...(september ? { "aria-busy": "false" } : { class: "icon composer-btn" }), click: () => logClick("voice") }),
      trailing));
}
