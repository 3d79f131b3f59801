// The composer on real Lexical, with its rich-text behaviour.

import { registerRichText } from "@lexical/rich-text";
import { $createParagraphNode, $createTextNode, $getRoot, createEditor } from "lexical";
import { h } from "./core.js";

/** @param {import("./types.js").EditorHooks} hooks @returns {import("./types.js").Editor} */
export function lexicalEditor(hooks) {
  const element = h("div", { ...hooks.attributes, contenteditable: "true", class: "ProseMirror" });
  const editor = createEditor({ namespace: "composer", onError: reportError });
  editor.setRootElement(element);
  registerRichText(editor);
  editor.registerUpdateListener(hooks.changed);
  const lines = () => $getRoot().getChildren().map((block) => block.getTextContent());
  const paragraph = (/** @type {string} */ line) => $createParagraphNode().append(...line ? [$createTextNode(line)] : []);
  return {
    element,
    read: () => [{ text: editor.getEditorState().read(lines).join("\n"), literal: false }],
    write: (text) => editor.update(() => void $getRoot().clear().append(...text.split("\n").map(paragraph)), { discrete: true }),
  };
}
