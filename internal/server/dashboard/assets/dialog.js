/** @import { Child } from "./types" */
import { announceChange, reason } from "./api.js";
import { byId, h } from "./dom.js";

/**
 * Opens a form over the page. It stays open, with what was typed, until submit succeeds, and submits once at a time.
 * @param {string} title @param {string} label of its button @param {Child[]} fields
 * @param {(values: Record<string, string>) => Promise<unknown>} submit
 */
export function openDialog(title, label, fields, submit) {
  const dialog = /** @type {HTMLDialogElement} */ (byId("dialog"));
  const problem = h("p.notice.red", { role: "alert", hidden: true });
  const button = h("button.primary", {}, label);
  const form = /** @type {HTMLFormElement} */ (
    h("form", {}, h("h2", { id: "dialog-title" }, title), fields, problem,
      h("div.buttons", {}, h("button", { type: "button", onclick: () => dialog.close() }, "Close"), button))
  );
  // The second half of a double click that opened the dialog may land on one of its controls.
  form.addEventListener("click", (event) => event.detail > 1 && event.preventDefault());
  form.onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  };
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (button.ariaBusy) return;
    button.ariaBusy = "true";
    try {
      await submit(Object.fromEntries([...new FormData(form)].map(([name, value]) => [name, String(value)])));
      if (form.isConnected) dialog.close();
    } catch (error) {
      problem.textContent = reason(error);
      problem.hidden = false;
      button.ariaBusy = null;
      if (!form.checkVisibility()) toast(reason(error), true);
    }
    announceChange();
  };
  dialog.replaceChildren(form);
  dialog.showModal();
}

let toastTimer = 0;

/** @param {string} text */
export function toast(text, bad = false) {
  const element = byId("toast");
  element.textContent = text;
  element.classList.toggle("bad", bad);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (element.textContent = ""), bad ? 12000 : 4000);
}
