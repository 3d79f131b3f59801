// The composer on real ProseMirror, loaded only when the server has its packages.

import { baseKeymap, splitBlock } from "prosemirror-commands";
import { keymap } from "prosemirror-keymap";
import { Fragment, Schema, Slice } from "prosemirror-model";
import { EditorState } from "prosemirror-state";
import { EditorView } from "prosemirror-view";
import { options, september } from "./core.js";
import { pill } from "./tools.js";

const marksLiteral = september && !options.NoLiteralMark;

const schema = new Schema({
  nodes: {
    doc: { content: "paragraph+" },
    paragraph: { content: "inline*", parseDOM: [{ tag: "p" }], toDOM: () => ["p", 0] },
    text: { group: "inline" },
    pill: { group: "inline", inline: true, atom: true, attrs: { hint: {} }, toDOM: (node) => pill(node.attrs["hint"]) },
    lineBreak: { group: "inline", inline: true, selectable: false, parseDOM: [{ tag: "br" }], toDOM: () => ["br"] },
  },
  marks: {
    literal: {
      inclusive: false,
      parseDOM: marksLiteral ? [{ tag: "span[data-prompt-literal-paste]" }] : [],
      toDOM: () => ["span", { "data-prompt-literal-paste": "" }, 0],
    },
  },
});

/** Text as paragraphs: one per line, or for September a single literal one. @param {string} text */
function paragraphsOf(text) {
  const lines = text.split(/\r\n?|\n/);
  if (!september) return lines.map((line) => schema.node("paragraph", null, line ? [schema.text(line)] : []));
  const marks = marksLiteral ? [schema.mark("literal")] : [];
  return [schema.node("paragraph", null, lines.flatMap((line, at) => [
    ...(at > 0 ? [schema.node("lineBreak", null, [], marks)] : []),
    ...(line ? [schema.text(line, marks)] : []),
  ]))];
}

/** @param {import("./types.js").EditorHooks} hooks @returns {import("./types.js").Editor} */
export function proseMirrorEditor(hooks) {
  const enter = () => {
    hooks.enter();
    return true;
  };
  /** @type {EditorView} */
  const view = new EditorView(null, {
    state: EditorState.create({ schema, plugins: [keymap({ "Enter": enter, "Shift-Enter": splitBlock }), keymap(baseKeymap)] }),
    attributes: hooks.attributes,
    handleDOMEvents: {
      paste(_, event) {
        const taken = event.clipboardData !== null && hooks.paste(event.clipboardData);
        if (taken) event.preventDefault();
        return taken;
      },
    },
    ...(september && { clipboardTextParser: (text) => new Slice(Fragment.from(paragraphsOf(text)), 1, 1) }),
    dispatchTransaction(change) {
      view.updateState(view.state.apply(change));
      if (change.docChanged) hooks.changed();
    },
  });
  return {
    element: view.dom,
    read() {
      /** @type {import("./types.js").Run[]} */
      const runs = [];
      view.state.doc.forEach((paragraph, _, index) => {
        if (index > 0) runs.push({ text: "\n", literal: false });
        paragraph.forEach((node) => runs.push({ text: node.text ?? (node.attrs["hint"] ? "" : "\n"), literal: node.marks.length > 0, hint: node.attrs["hint"] }));
      });
      return runs;
    },
    mention(hint) {
      const nodes = [schema.node("pill", { hint }), schema.text(" ")];
      view.dispatch(september ? view.state.tr.insert(view.state.selection.to, [schema.text(" "), ...nodes]) : view.state.tr.insert(1, nodes));
    },
    write: (text) => view.dispatch(view.state.tr.replaceWith(0, view.state.doc.content.size, paragraphsOf(text))),
  };
}
