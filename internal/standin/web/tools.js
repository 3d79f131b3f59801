// The "+" menu, and the tool that is chosen from it: a pill inside the editor, or a chip beside it.

import { boot, h, iconButton, options, september, t } from "./core.js";

/** @typedef {import("./types.js").Run} Run */

const research = "plugin:connector_openai_deep_research";
const tools = [
  { hint: "picture_v2", label: "Create image", about: "Visualize anything" },
  { hint: "search", label: "Web search", about: "Find real-time news and info", stays: true },
  { hint: research, label: "Deep research", about: "Get a detailed report", stays: true },
];
const keptKey = `oai/apps/${boot.account}/tool`;

export const toolChip = h("div", { class: "chips" });
let chipped = "";

/** @param {string} hint */
function labelOf(hint) {
  return t(tools.find((tool) => tool.hint === hint)?.label ?? hint);
}

/** What the sent prompt has in a pill's place. @param {string} hint */
export function mentionOf(hint) {
  return september ? `[${labelOf(hint)}](chatgpt-system-hint://${hint})` : `@${labelOf(hint)}`;
}

/** @param {string} hint */
export function pill(hint) {
  return h("span", { "contenteditable": "false", "class": "link", "data-inline-selection-pill": "", "data-system-hint-type": hint }, labelOf(hint));
}

/** A sent prompt as its bubble draws it. @param {string} prompt */
export function withPills(prompt) {
  return prompt.split(/\[([^\]]*)\]\(chatgpt-system-hint:[^)]*\)/).map((part, at) => at % 2 ? h("span", { "class": "link", "data-prompt-link-label": part }, part) : part);
}

/** @param {string} hint */
function drawChip(hint) {
  chipped = hint;
  const label = labelOf(hint);
  toolChip.replaceChildren(...hint ? [h("button", { "type": "button", "class": "chip", "aria-label": `Remove ${label}`, "click": () => drawChip("") }, label)] : []);
}

/** @param {import("./types.js").Editor} editor @param {string} hint */
function switchOn(editor, hint) {
  if (editor.mention && !options.Tools.Chips) editor.mention(hint);
  else drawChip(hint);
}

/** Brings back the tool of the latest send, if it is one that stays on. @param {import("./types.js").Editor} editor */
export function restoreTool(editor) {
  drawChip("");
  const hint = localStorage.getItem(keptKey);
  if (hint) switchOn(editor, hint);
}

/** The hints of a draft that is being sent. @param {Run[]} runs */
export function takeHints(runs) {
  const hints = [chipped, ...runs.map((run) => run.hint ?? "")].filter(Boolean);
  localStorage.setItem(keptKey, tools.find(({ hint, stays }) => stays && hints.includes(hint))?.hint ?? "");
  return options.Tools.Forced ?? hints;
}

/** @type {HTMLElement | undefined} */
let menu;

function closeMenu() {
  menu?.remove();
  menu = undefined;
}

/** Its entries come one to a frame, so in a hidden tab it stays empty. @param {HTMLElement} button @param {HTMLElement[]} entries */
function openMenu(button, entries) {
  const box = button.getBoundingClientRect();
  const shell = h("div", { class: "popper menu ComposerTopMenuShell-a1", style: `left:${box.left}px;bottom:${innerHeight - box.top}px` });
  menu = document.body.appendChild(shell);
  const grow = () => {
    shell.append(...entries.splice(0, 1));
    if (entries.length) requestAnimationFrame(grow);
  };
  requestAnimationFrame(grow);
}

/** @param {string} label @param {string} about @param {() => void} choose @param {boolean} [disabled] */
function entry(label, about, choose, disabled) {
  const click = () => {
    closeMenu();
    choose();
  };
  return h("button", { type: "button", class: "item", disabled, click }, h("span", {}, t(label)), h("span", { class: "small" }, about));
}

/** It opens only for the pointer's whole sequence. @param {import("./types.js").Editor} editor @param {() => void} chooseFiles */
export function plusButton(editor, chooseFiles) {
  const button = iconButton("Add files and more", "+", september ? { "data-composer-navigation-target": "add-context" } : { "data-testid": "composer-plus-btn" });
  const sequence = ["pointerdown", "mousedown", "pointerup", "mouseup"];
  /** @type {string[]} */
  let heard = [];
  for (const type of sequence) button.addEventListener(type, () => heard = [...heard, type].slice(-sequence.length));
  button.addEventListener("click", () => {
    const whole = heard.splice(0).join() === sequence.join();
    if (menu || !whole) return closeMenu();
    const temporary = location.search.includes("temporary-chat=true");
    const offered = tools.filter(({ hint }) => !options.Tools.Lacking?.includes(hint) && !(temporary && hint === research));
    openMenu(button, [
      entry("Add photos & files", "Upload from computer", chooseFiles),
      ...offered.map(({ hint, label, about }) => entry(label, about, () => switchOn(editor, hint), options.Tools.Disabled?.includes(hint))),
    ]);
  });
  document.addEventListener("keydown", ({ key }) => key === "Escape" && closeMenu());
  return button;
}
