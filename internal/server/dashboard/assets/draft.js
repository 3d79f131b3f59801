// What has been typed into a form. It is kept in session storage, which lasts through a reload and ends with the tab.
/** @import { Child } from "./types" */
import { inline, Refusal } from "./api.js";
import { draw, h } from "./dom.js";
import { size } from "./words.js";

/** @type {Map<string, Draft>} */
const drafts = new Map();

/** Files are stored, in base64, while storage has fewer characters than this. The rest of it is left for texts. */
const mostStored = 3e6;

export class Draft {
  /** By the name of their field. A ticked box is "on". @type {Record<string, string>} */
  values = {};
  /** After a reload, a file that storage had no room for has only its name. @type {{ name: string, file?: File }[]} */
  files = [];
  /** Makes a second press after a lost reply name the same job. */
  key = "";
  /** The options of a request whose reply never came. */
  unanswered = "";

  /** @param {string} name */
  static called(name) {
    const draft = drafts.get(name) ?? new Draft(`cbq.draft.${name}`);
    drafts.set(name, draft);
    return draft;
  }

  /** @param {string} item */
  constructor(item) {
    Object.assign(this, JSON.parse(sessionStorage.getItem(item) ?? "{}"));
    this.item = item;
    for (const entry of this.files) {
      const content = sessionStorage.getItem(this.#itemOf(entry));
      if (content !== null) entry.file = new File([Uint8Array.from(atob(content), (byte) => byte.charCodeAt(0))], entry.name);
    }
  }

  /** @param {{ name: string }} entry */
  #itemOf({ name }) {
    return `${this.item}\n${name}`;
  }

  /** @param {Draft["files"]} files */
  #setFiles(files) {
    const had = this.files;
    this.files = files;
    for (const entry of had) if (!files.includes(entry)) sessionStorage.removeItem(this.#itemOf(entry));
    for (const entry of files) {
      if (had.includes(entry) || !entry.file || entry.file.size > mostStored) continue;
      inline([entry.file]).then(([{ content }]) => {
        const fits = JSON.stringify(sessionStorage).length + content.length < mostStored;
        if (fits && this.files.includes(entry)) sessionStorage.setItem(this.#itemOf(entry), content);
      }, () => {}); // Enqueue says that it cannot be read
    }
  }

  save() {
    try {
      sessionStorage.setItem(this.item, JSON.stringify({ ...this, files: this.files.map(({ name }) => ({ name })) }));
    } catch {
      sessionStorage.removeItem(this.item); // it is too long, and an older text must not come back in its place
    }
  }

  clear() {
    this.#setFiles([]);
    sessionStorage.removeItem(this.item);
    Object.assign(this, new Draft(this.item));
  }

  /** Makes a control show, and change, its value in the draft. @param {HTMLElement} element */
  bind(element) {
    const control = /** @type {HTMLInputElement} */ (element);
    const box = control.type === "checkbox";
    Object.assign(control, box ? { checked: Boolean(this.values[control.name]) } : { value: this.values[control.name] ?? control.value });
    control.addEventListener("input", () => {
      this.values[control.name] = box && !control.checked ? "" : control.value;
      this.save();
    });
    return control;
  }

  /** The field for a prompt's text. */
  promptField(label = "Prompt", text = "", rows = 7) {
    return h("label", {}, label, this.bind(h("textarea", { name: "prompt", rows, required: true, autofocus: rows > 3 }, text)));
  }

  /** The list of attachments, and what adds to it. @returns {[Child, (files: Iterable<File>) => void]} */
  filesField() {
    const list = h("ul.attached");
    const show = () => draw(list, this.files.map((entry) => h("li.pill", { "data-key": entry.name },
      entry.name, entry.file ? ` · ${size(entry.file.size)}` : " · choose it again",
      h("button", { type: "button", "aria-label": `Remove ${entry.name}`, onclick: () => change(this.files.filter((other) => other !== entry)) }, "×"))));
    const change = (/** @type {Draft["files"]} */ files) => {
      this.#setFiles(files);
      this.save();
      show();
    };
    const add = (/** @type {Iterable<File>} */ files) => {
      for (const file of files) change([...this.files.filter(({ name }) => name !== file.name), { name: file.name, file }]);
    };
    show();
    return [h("div.line.wrap", {}, filePicker("Attach files", add, true), list), add];
  }

  attachments() {
    return this.files.map(({ name, file }) => {
      if (!file) throw new Refusal(`The page was reloaded since ${name} was attached. Choose it again, or remove it.`);
      return file;
    });
  }
}

/** @param {string} label @param {(files: File[]) => unknown} take */
export function filePicker(label, take, multiple = false) {
  const oninput = (/** @type {{ target: HTMLInputElement }} */ { target }) => {
    if (target.files?.length) take([...target.files]);
    target.value = "";
  };
  return h("label.picker", {}, label, h("input", { type: "file", multiple, oninput }));
}
