// The text editor of the composer: a plain contenteditable with ProseMirror's habits, a text area, or a real editor.

import { boot, h, options, september } from "./core.js";
import { mentionOf, pill } from "./tools.js";

/** @typedef {import("./types.js").Run} Run */

const literalMark = "data-prompt-literal-paste";

/** Whether the editor knows literal text from other text. */
const marksLiteral = september && !options.NoLiteralMark;

export const createEditor = await chooseEditor();

/** @returns {Promise<(hooks: import("./types.js").EditorHooks) => import("./types.js").Editor>} */
async function chooseEditor() {
  if (options.Editor === "lexical") return (await import("./lexical.js")).lexicalEditor;
  if (options.Editor === "quill") return (await import("./quill.js")).quillEditor;
  if (options.Editor === "textarea") return textareaEditor;
  return boot.proseMirror && !options.Editor ? (await import("./prosemirror.js")).proseMirrorEditor : plainEditor;
}

/** The draft as it is seen. @param {Run[]} runs */
export function plainText(runs) {
  return runs.map((run) => run.text).join("");
}

/** The draft as it is sent. September writes Markdown, so it escapes what was not pasted. @param {Run[]} runs */
export function serialise(runs) {
  return runs.map(({ text, literal, hint }) => hint ? mentionOf(hint) : literal || !september ? text : text
    .replace(/[\\`*_~[\]<]/g, "\\$&")
    .replace(/^( *)([#>+-])/gm, "$1\\$2")
    .replace(/^( *\d+)\./gm, "$1\\.")).join("");
}

/** Reads markup as runs, with a newline between blocks. @param {Node} root @param {boolean} keepSpace */
function runsOf(root, keepSpace) {
  /** @type {Run[]} */
  const runs = [];
  let started = false;
  let blockEnded = false;
  /** @param {string} text @param {boolean} literal */
  const add = (text, literal) => {
    const last = runs.at(-1);
    if (blockEnded) text = `\n${text}`;
    blockEnded = false;
    started = true;
    if (last?.literal === literal && !last.hint) last.text += text;
    else runs.push({ text, literal });
  };
  /** @param {Node} parent @param {boolean} literal */
  const walk = (parent, literal) => {
    for (let node = parent.firstChild; node; node = node.nextSibling) {
      if (node instanceof Text) {
        const text = keepSpace ? node.data : node.data.replace(/[ \t\r\n]+/g, " ");
        const kept = keepSpace || node.previousSibling ? text : text.trimStart();
        if (keepSpace || kept.trim() || !blockEnded && started) add(kept, literal);
      } else if (node instanceof HTMLBRElement) {
        // A break at the end of a block only props it open.
        add(node.nextSibling || literal ? "\n" : "", literal);
      } else if (node instanceof HTMLElement && node.dataset["systemHintType"]) {
        add("", literal);
        runs.push({ text: "", literal: false, hint: node.dataset["systemHintType"] });
      } else if (node instanceof Element && !node.matches("script, style, meta")) {
        const block = node.matches("p, div, li, pre, h1, h2, h3, h4, h5, h6");
        if (block && started) blockEnded = true;
        if (block && !node.firstChild) add("", literal);
        walk(node, literal || marksLiteral && node.hasAttribute(literalMark));
        if (block) blockEnded = true;
      }
    }
  };
  walk(root, false);
  return runs;
}

/** Draws runs as a paragraph per line; literal text keeps its lines in one span. @param {Run[]} runs */
function paragraphsOf(runs) {
  const all = document.createDocumentFragment();
  let paragraph = all.appendChild(h("p"));
  for (const { text, literal, hint } of runs) {
    if (hint) paragraph.append(pill(hint));
    const span = literal && text ? paragraph.appendChild(h("span", { [literalMark]: "" })) : undefined;
    text.split("\n").forEach((line, at) => {
      if (at > 0 && span) span.append(h("br"));
      else if (at > 0) paragraph = all.appendChild(h("p"));
      if (line) (span ?? paragraph).append(line);
    });
  }
  for (const p of all.children) if (!p.firstChild) p.append(h("br", { class: "ProseMirror-trailingBreak" }));
  return all;
}

/** @param {DataTransfer} data @returns {Run[]} */
export function pastedRuns(data) {
  const html = data.getData("text/html");
  if (html) return runsOf(new DOMParser().parseFromString(html, "text/html").body, html.includes("data-pm-slice"));
  const text = data.getData("text/plain");
  // As in ProseMirror, plain text loses its blank lines.
  return [{ text: text.replace(september ? /\r\n?/g : /(?:\r\n?|\n)+/g, "\n"), literal: marksLiteral }];
}

/** @param {import("./types.js").EditorHooks} hooks @returns {import("./types.js").Editor} */
function plainEditor(hooks) {
  const element = h("div", { contenteditable: "true", translate: "no", class: "ProseMirror", ...hooks.attributes }, paragraphsOf([]));
  /** The runs on one side of the selection. @param {boolean} before */
  const outside = (before) => {
    const selection = getSelection();
    if (!selection?.rangeCount || !element.contains(selection.anchorNode)) return before ? runsOf(element, true) : [];
    const chosen = selection.getRangeAt(0);
    const range = document.createRange();
    range.selectNodeContents(element);
    if (before) range.setEnd(chosen.startContainer, chosen.startOffset);
    else range.setStart(chosen.endContainer, chosen.endOffset);
    return runsOf(range.cloneContents(), true);
  };
  /** @param {Run[]} runs */
  const show = (runs) => {
    element.replaceChildren(paragraphsOf(runs));
    const last = element.lastChild;
    if (last && document.activeElement === element) getSelection()?.collapse(last, last.textContent ? last.childNodes.length : 0);
    hooks.changed();
  };
  element.addEventListener("paste", (event) => {
    if (options.Editor === "bare") return;
    event.preventDefault();
    const data = event.clipboardData;
    if (data && !hooks.paste(data)) show([...outside(true), ...pastedRuns(data), ...outside(false)]);
  });
  element.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.isComposing) return;
    event.preventDefault();
    if (event.shiftKey) document.execCommand("insertParagraph");
    else hooks.enter();
  });
  // Like ProseMirror, it learns of edits from the DOM, a moment after they happen.
  new MutationObserver(() => {
    if (element.querySelector("p") || element.textContent) hooks.changed();
    else show([]);
  }).observe(element, { childList: true, characterData: true, subtree: true });
  const mention = (/** @type {string} */ hint) => {
    const [space, chosen] = [{ text: " ", literal: false }, { text: "", literal: false, hint }];
    show(september ? [...outside(true), space, chosen, space, ...outside(false)] : [chosen, space, ...runsOf(element, true)]);
  };
  return { element, mention, read: () => runsOf(element, true), write: (text) => show([{ text, literal: marksLiteral }]) };
}

/** @param {import("./types.js").EditorHooks} hooks @returns {import("./types.js").Editor} */
function textareaEditor(hooks) {
  const element = /** @type {HTMLTextAreaElement} */ (h("textarea", { ...hooks.attributes, class: "ProseMirror", input: hooks.changed }));
  const write = (/** @type {string} */ text) => {
    element.value = text;
    hooks.changed();
  };
  return { element, read: () => [{ text: element.value, literal: true }], write };
}
