// The composer on real Quill.

import { h } from "./core.js";

// Quill's build for browsers is a plain script, which defines a global.
await new Promise((load, error) => document.head.append(h("script", { src: "/cdn/modules/quill/dist/quill.js", load, error })));
/** @type {typeof import("quill").default} */
const Quill = Reflect.get(window, "Quill");

/** @param {import("./types.js").EditorHooks} hooks @returns {import("./types.js").Editor} */
export function quillEditor(hooks) {
  const element = h("div", { style: "flex: 1; min-width: 0" });
  const quill = new Quill(element);
  for (const [name, value] of Object.entries(hooks.attributes)) quill.root.setAttribute(name, value);
  quill.root.classList.add("ProseMirror");
  quill.on("text-change", hooks.changed);
  return {
    element,
    read: () => [{ text: quill.getText().slice(0, -1), literal: false }],
    write: (text) => void quill.setText(`${text}\n`),
  };
}
