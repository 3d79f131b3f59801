// Uploads, their chips, and the long paste that becomes one.

import { h, iconButton, options, post, september, t, textButton, toast } from "./core.js";
import { pastedRuns, plainText } from "./editor.js";

/** @typedef {{id: string, name: string, pasted?: string, marked?: boolean}} Upload the id is empty while it is under way */

const filesPerTurn = 20;
/** @type {Upload[]} */
let uploads = [];

/** How the composer hears of a change, and takes back pasted text. @type {{changed(): void, append(text: string): void}} */
export const composerHooks = { changed() {}, append() {} };

export const chips = h("div", { class: "chips" });

/** @param {Upload} upload */
function remove(upload) {
  uploads = uploads.filter((other) => other !== upload);
  draw();
}

/** @param {Upload} upload @param {number} at */
function chip(upload, at) {
  const { id, name, pasted } = upload;
  const busy = !id && upload.marked;
  const expand = pasted !== undefined && textButton("Show in text field", {
    class: "link",
    click() {
      remove(upload);
      composerHooks.append(pasted);
    },
  });
  const removeButton = iconButton(september ? `Remove ${name}` : `Remove file ${at + 1}: ${name}`, "✕", { click: () => remove(upload) });
  if (september) {
    return h("div", { class: "group/composer-attachment chip" },
      h("button", { "type": "button", "class": `composer-attachment-surface${busy ? " cursor-wait" : ""}`, "aria-label": name }, name), expand, removeButton);
  }
  return h("div", { "role": "group", "aria-label": name, "class": "group/file-tile chip" },
    busy && h("span", { role: "progressbar", class: "tick" }), h("span", {}, name), expand, removeButton);
}

function draw() {
  chips.replaceChildren(...uploads.map(chip));
  composerHooks.changed();
}

/** @param {string} name @param {Blob} body @param {string} [pasted] */
async function attach(name, body, pasted) {
  if (uploads.length >= filesPerTurn) {
    toast(`Unable to upload ${name}. You may upload ${filesPerTurn} files at a time.`);
    return;
  }
  /** @type {Upload} */
  const upload = { id: "", name, pasted, marked: !options.UploadMarkAfter };
  uploads.push(upload);
  draw();
  setTimeout(() => {
    if (upload.id || upload.marked) return;
    upload.marked = true;
    draw();
  }, options.UploadMarkAfter / 1e6);
  const query = new URLSearchParams({ name, ...(pasted !== undefined && { pasted: "" }) });
  const response = await fetch(`${options.OpaqueStream ? "/api/talk/put" : "/backend-api/files"}?${query}`, { method: "POST", body }).catch(() => undefined);
  if (response?.ok) {
    const file = await response.json();
    if (!options.OpaqueStream) await (await post("/backend-api/files/process_upload_stream", { file_id: file.id })).text();
    Object.assign(upload, file);
    draw();
  } else {
    remove(upload);
    toast(`Unable to upload ${name}`);
  }
}

/** @param {File[]} files */
export function attachFiles(files) {
  for (const file of files) void attach(file.name, file);
}

/** Takes pasted files and long text away from the editor. @param {DataTransfer} data */
export function takePaste(data) {
  attachFiles([...data.files]);
  if (data.files.length) return true;
  if (!options.PasteChipAt) return false;
  const text = data.getData("text/plain") || plainText(pastedRuns(data));
  if (text.length < options.PasteChipAt) return false;
  void attach("Pasted text", new Blob([text]), text);
  return true;
}

export function isUploading() {
  return uploads.some((upload) => !upload.id);
}

export function hasAttachments() {
  return uploads.length > 0;
}

/** Empties the composer of attachments, and returns those whose upload has finished. */
export function takeAttachments() {
  const finished = uploads.filter((upload) => upload.id).map(({ id, name }) => ({ id, name }));
  uploads = [];
  draw();
  return finished;
}

/** @param {import("./core.js").Attributes} attributes */
function input(attributes) {
  const change = (/** @type {{target: HTMLInputElement}} */ { target }) => {
    attachFiles([...target.files ?? []].filter((file) => !target.accept || file.type.startsWith("image/")));
    target.value = "";
  };
  return h("input", { type: "file", multiple: true, class: "hidden", change, ...attributes });
}

/** The inputs that take only pictures. */
export function photoInputs() {
  if (!september) return [input({ id: "upload-photos", accept: "image/*" }), input({ id: "upload-camera", accept: "image/*" })];
  return [input({ "accept": "image/*,video/*", "aria-label": "Attach photos or videos" }), input({ "accept": "image/*", "aria-label": "Attach photos" })];
}

/** The inputs inside the form. */
export function fileInputs() {
  const general = input(september ? { "aria-label": t("Attach files") } : { id: "upload-files" });
  return september ? [...photoInputs(), general] : [general];
}
