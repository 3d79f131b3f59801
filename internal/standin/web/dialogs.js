// Dialogs, banners and the challenge page.

import { boot, h, iconButton, logClick, september, textButton } from "./core.js";

/** Where banners go. */
export const aboveComposer = h("div", { "data-above-composer-portal": september && "true" });

/**
 * @typedef {object} Spec
 * @property {string} [name] the wrapper's id and test id
 * @property {string} title
 * @property {string} text
 * @property {boolean} [close] it has a Close button, and Escape closes it
 * @property {[label: string, click: string][]} [buttons]
 */

/** @type {Record<string, Spec>} */
const specs = {
  "subscription-failure": {
    name: "modal-subscription-failure", title: "We could not renew your plan", text: "Check your payment method to keep your plan.",
    close: true, buttons: [["Update payment", "upgrade"]],
  },
  "rate-limit": {
    name: "modal-conversation-history-rate-limit", title: "Too many requests",
    text: "You are making requests too quickly. Please wait a few minutes before trying again.", buttons: [["Got it", "got-it"]],
  },
  "limit-notice": { title: "You've reached your usage limit", text: "Please try again later.", buttons: [["Upgrade", "upgrade"], ["Got it", "got-it"]] },
  "sign-in": { name: "modal-no-auth-login", title: "Welcome back", text: "Log in or sign up to go on.", buttons: [["Log in", "log-in"]] },
  "expired-session": { name: "modal-expired-session", title: "Your session has expired", text: "Please log in again.", buttons: [["Log in", "log-in"]] },
  "settings": { name: "modal-settings", title: "Settings", text: "General", close: true, buttons: [["Delete all chats", "settings"]] },
  "lightbox": { name: "modal-image-gen-lightbox", title: "Image", text: "A closer look at a generated image.", close: true },
  "beacon": { name: "modal-beacon", title: "Something new", text: "Take a look at what has changed.", buttons: [["Try it", "unknown"]] },
  "upgrade": { name: "modal-account-payment", title: "Upgrade your plan", text: "Plus costs $20 a month.", close: true, buttons: [["Subscribe", "upgrade"]] },
  "unknown": { title: "Before you go on", text: "We have changed how workspaces are shared.", close: true, buttons: [["Accept", "unknown"]] },
};

let current = "";
/** @type {HTMLElement | undefined} */
let shown;
/** @type {HTMLElement | undefined} */
let refusal;

/** @param {string} click */
function close(click) {
  logClick(click, current);
  showDialog("");
}

/** @param {Spec} spec */
function modal({ name, title, text, close: closable, buttons = [] }) {
  const backdrop = (/** @type {Event} */ event) => event.target === event.currentTarget && logClick("overlay");
  return h("div", { "id": name, "data-testid": name, "class": "backdrop", "click": backdrop },
    h("div", { "role": "dialog", "aria-modal": "true", "aria-labelledby": "dialog-title", "class": "dialog" },
      h("header", {}, h("h2", { id: "dialog-title" }, title),
        closable && iconButton("Close", "✕", { "data-testid": "close-button", "click": () => close("close") })),
      h("p", {}, text),
      h("div", { class: "row" }, buttons.map(([label, click]) => textButton(label, {
        "data-testid": click === "log-in" && "login-button",
        "click": () => click === "got-it" ? close(click) : logClick(click),
      })))));
}

/** @param {string} text */
function banner(text) {
  return aboveComposer.appendChild(h("aside", { class: "notice" }, h("div", {}, text), textButton("Get Plus", { click: () => logClick("upgrade") })));
}

/** Shows one dialog, or none. @param {string} kind */
export function showDialog(kind) {
  if ((kind === "challenge") !== (boot.dialog === "challenge")) {
    location.reload();
    return;
  }
  if (kind === current) return;
  current = kind;
  shown?.remove();
  const spec = specs[kind];
  if (spec) shown = document.body.appendChild(modal(spec));
  else if (kind === "overlay") shown = document.body.appendChild(h("div", { style: "position:fixed;inset:0;z-index:50", click: () => logClick("overlay") }));
  else if (kind === "model-limit") shown = banner("You've hit the Free plan limit for GPT-5. Responses will use another model until your limit resets after 6:41 PM.");
}

/** Explains an account's first temporary chat. Escape does not close this. */
export function introduceTemporaryChats() {
  const seen = `oai/apps/${boot.account}/temporary-chat-onboarding`;
  if (localStorage.getItem(seen)) return;
  const shown = document.body.appendChild(modal({ name: "modal-temporary-chat-onboarding", title: "Temporary Chat", text: "This chat will not appear in your history." }));
  shown.querySelector(".row")?.append(textButton("Continue", {
    click() {
      localStorage.setItem(seen, "true");
      shown.remove();
    },
  }));
}

/** Says why the server refused a send; an empty text takes that away. @param {string} text */
export function showRefusal(text) {
  refusal?.remove();
  refusal = text ? banner(text) : undefined;
}

export function challengePage() {
  return h("div", { class: "challenge" }, h("h1", {}, "Just a moment..."),
    h("label", {}, h("input", { type: "checkbox", click: () => logClick("challenge") }), " Verify you are human"));
}

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape" && (current === "beacon" || specs[current]?.close)) close("escape");
});
