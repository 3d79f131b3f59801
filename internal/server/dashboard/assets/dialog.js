/** @import { Child } from "./types" */
import { announceChange, reason } from "./api.js";
import { byId, h } from "./dom.js";

/** A form cannot go on as it is, and offers other ways, by their labels. */
export class Fork extends Error {
  /** @param {string} message @param {Child} more @param {Record<string, false | (() => Promise<unknown>)>} ways */
  constructor(message, more, ways) {
    super(message);
    this.more = more;
    this.ways = ways;
  }
}

/**
 * A form that submits once at a time, and keeps what was typed until that succeeds.
 * @param {string} label of its button @param {Child} fields
 * @param {(values: Record<string, string>) => Promise<unknown>} submit @param {Child} [others] further buttons
 */
export function makeForm(label, fields, submit, others) {
  const problem = h("div.notice.problem.red", { role: "alert", hidden: true });
  const button = h("button.primary", {}, label);
  const form = /** @type {HTMLFormElement} */ (h("form.form", {}, fields, h("div.end", {}, problem, h("div.buttons", {}, others, button))));
  /** @param {() => Promise<unknown>} way */
  const attempt = async (way) => {
    if (button.ariaBusy) return;
    button.ariaBusy = "true";
    try {
      await way();
      problem.hidden = true;
      form.closest("dialog")?.close();
    } catch (error) {
      const ways = error instanceof Fork && [error.more, h("div.buttons", {},
        Object.entries(error.ways).map(([name, other]) => other && h("button", { type: "button", onclick: () => attempt(other) }, name)))];
      problem.replaceChildren(h("div", {}, h("p", {}, reason(error)), ways));
      problem.hidden = false;
      if (!form.checkVisibility()) toast(reason(error), true);
    }
    button.ariaBusy = null;
    announceChange();
  };
  // The second half of a double click that opened the form may land on one of its controls.
  form.addEventListener("click", (event) => event.detail > 1 && event.preventDefault());
  form.onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  };
  form.onsubmit = (event) => {
    event.preventDefault();
    attempt(() => submit(Object.fromEntries([...new FormData(form)].map(([name, value]) => [name, String(value)]))));
  };
  return form;
}

const dialog = /** @type {HTMLDialogElement} */ (byId("dialog"));

/** Opens a form over the page. @param {string} title @param {HTMLFormElement} form */
export function showForm(title, form) {
  form.querySelector(".end > .buttons > .primary")?.before(h("button", { type: "button", onclick: () => dialog.close() }, "Close"));
  dialog.close();
  dialog.replaceChildren(h("h2", { id: "dialog-title" }, title), form);
  dialog.showModal();
}

/** @param {string} title @param {string} label @param {Child} fields @param {(values: Record<string, string>) => Promise<unknown>} submit */
export const openDialog = (title, label, fields, submit) => showForm(title, makeForm(label, fields, submit));

let toastTimer = 0;

/** @param {string} text */
export function toast(text, bad = false) {
  const element = byId("toast");
  element.textContent = text;
  element.classList.toggle("bad", bad);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (element.textContent = ""), bad ? 12000 : 5000);
}
