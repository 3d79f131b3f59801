// Menus with the habits of Radix: they open on pointerdown, shut out the page, and linger when closed.

import { h, t, uuid } from "./core.js";

/** @typedef {{menu: HTMLElement, trigger: HTMLElement, closed?: () => void}} Layer */

/** The open menu and its submenus. @type {Layer[]} */
const layers = [];

/** @param {number} [keep] how many layers stay open */
export function closeMenus(keep = 0) {
  for (const { menu, trigger, closed } of layers.splice(keep)) {
    menu.dataset["state"] = trigger.dataset["state"] = "closed";
    trigger.setAttribute("aria-expanded", "false");
    trigger.removeAttribute("aria-controls");
    closed?.();
    setTimeout(() => {
      menu.parentElement?.remove();
      if (layers.length === 0) document.body.style.pointerEvents = "";
    }, 100);
  }
}

/** @param {HTMLElement} trigger @param {HTMLElement[]} content @param {() => void} [closed] */
function open(trigger, content, closed) {
  const menu = h("div", { "role": "menu", "id": `radix-${uuid()}`, "class": "menu", "data-state": "open", "data-radix-menu-content": "", "tabindex": -1 }, content);
  const wrapper = document.body.appendChild(h("div", { "class": "popper", "data-radix-popper-content-wrapper": "" }, menu));
  const box = trigger.getBoundingClientRect();
  const nested = layers.length > 0;
  const beside = box.right + menu.offsetWidth < innerWidth ? box.right : box.left - menu.offsetWidth;
  const below = box.bottom + menu.offsetHeight + 60 < innerHeight;
  wrapper.style.left = `${Math.max(0, Math.min(nested ? beside : box.left, innerWidth - menu.offsetWidth))}px`;
  if (below) wrapper.style.top = `${nested ? box.top : box.bottom}px`;
  else wrapper.style.bottom = `${innerHeight - (nested ? box.bottom : box.top)}px`;
  trigger.dataset["state"] = "open";
  trigger.setAttribute("aria-expanded", "true");
  trigger.setAttribute("aria-controls", menu.id);
  document.body.style.pointerEvents = "none";
  layers.push({ menu, trigger, closed });
  menu.focus();
}

/** @param {HTMLElement} trigger */
function markTrigger(trigger) {
  trigger.setAttribute("aria-haspopup", "menu");
  trigger.setAttribute("aria-expanded", "false");
  trigger.dataset["state"] = "closed";
  return trigger;
}

/** Makes a button open a menu. @param {HTMLElement} button @param {() => HTMLElement[]} build @param {() => void} [closed] */
export function menuTrigger(button, build, closed) {
  const toggle = (/** @type {Event} */ event) => {
    event.preventDefault();
    event.stopPropagation();
    if (layers.length) closeMenus();
    else open(button, build(), closed);
  };
  button.addEventListener("pointerdown", (event) => event.button === 0 && toggle(event));
  button.addEventListener("keydown", (event) => ["Enter", " ", "ArrowDown"].includes(event.key) && toggle(event));
  return markTrigger(button);
}

/** A row that closes the menu when it is chosen. @param {string} label @param {() => void} choose @param {import("./core.js").Attributes} [attributes] */
export function menuItem(label, choose, attributes = {}) {
  const click = () => {
    if (attributes["aria-disabled"]) return;
    choose();
    closeMenus();
  };
  return h("div", { role: "menuitem", tabindex: -1, class: "item", click, ...attributes }, h("span", {}, t(label)));
}

/** A row that opens more rows on hover, click or ArrowRight. @param {string} label @param {() => HTMLElement[]} build @param {import("./core.js").Attributes} [attributes] */
export function submenu(label, build, attributes = {}) {
  const show = () => {
    const depth = layers.findIndex(({ menu }) => menu.contains(row));
    if (depth < 0 || row.dataset["state"] === "open") return;
    closeMenus(depth + 1);
    open(row, build());
  };
  const keydown = (/** @type {KeyboardEvent} */ event) => event.key === "ArrowRight" && show();
  const row = h("div", { role: "menuitem", tabindex: -1, class: "item more", click: show, pointermove: show, keydown, ...attributes }, h("span", {}, t(label)));
  return markTrigger(row);
}

document.addEventListener("pointerdown", ({ target }) => {
  if (!(target instanceof Element && target.closest("[role=menu]"))) closeMenus();
});

document.addEventListener("keydown", (event) => {
  const top = layers.at(-1);
  if (!top) return;
  const rows = [...top.menu.querySelectorAll("[role^=menuitem]:not([inert] *, [aria-disabled])")].filter((row) => row instanceof HTMLElement);
  const at = rows.findIndex((row) => row === document.activeElement);
  if (event.key === "Escape") closeMenus();
  else if (event.key === "ArrowDown") rows[(at + 1) % rows.length]?.focus();
  else if (event.key === "ArrowUp") rows.at(Math.max(at, 0) - 1)?.focus();
  else if (event.key === "Enter" || event.key === " ") rows[at]?.click();
});
