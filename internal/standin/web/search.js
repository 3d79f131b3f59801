// The search dialog: Classic's older and later ones, and September's command menu.

import { h, iconButton, options, pathOf, september, t } from "./core.js";
import { followLink, navigate } from "./router.js";

/** @typedef {import("./types.js").Link & {snippet: string, messageId: string}} Result */

const older = () => options.OlderSearch && !september;

/** @param {Result} result */
function row(result) {
  const { id, title, snippet, messageId } = result;
  const text = [h("div", { class: older() ? "text-sm" : september ? "" : "x7_resultTitle" }, title), h("div", { class: "text-xs" }, snippet)];
  if (september) {
    return h("div", { "cmdk-item": "", "role": "option", "class": "item", "data-value": id, "click": () => navigate(pathOf(result)) }, text);
  }
  const href = older() ? `/c/${id}?src=history_search` : `${pathOf(result)}?${new URLSearchParams({ messageId })}`;
  return h(older() ? "li" : "div", {}, h("a", { href, class: "item", click: followLink }, text));
}

/** @param {import("./core.js").Attributes} [attributes] @param {...import("./core.js").Child} children */
function line(attributes, ...children) {
  return h(older() ? "li" : "div", attributes, ...children);
}

function openSearch() {
  const list = h(older() ? "ol" : "div", { role: september && "listbox" });
  const scroller = h("div", { "class": "results", "cmdk-list": september, "data-testid": !september && !older() && "global-search-results-scroller" }, list);
  let search = 0;
  let timer = 0;
  /** @type {IntersectionObserver | undefined} */
  let watcher;

  /** @param {string} query @param {number} cursor */
  const load = async (query, cursor) => {
    const mine = ++search;
    watcher?.disconnect();
    const shimmers = Array.from({ length: cursor ? 1 : 5 }, () => line({ class: older() ? "loading-results-shimmer shimmer" : "shimmer" }));
    if (cursor) list.append(...shimmers);
    else list.replaceChildren(...shimmers);
    /** @type {{items: Result[], more: boolean}} */
    const { items, more } = await (await fetch(`/backend-api/conversations/search?${new URLSearchParams({ query, cursor: String(cursor) })}`)).json();
    if (mine !== search) return;
    for (const shimmer of shimmers) shimmer.remove();
    if (!query && older()) list.append(line({}, h("a", { href: "/", class: "item", click: followLink }, t("New chat"))));
    list.append(...(query ? items : items.slice(0, 6)).map(row));
    if (query && !cursor && !items.length) list.append(line({ "class": "small", "cmdk-empty": september }, "No results"));
    if (!query || !more || !list.lastElementChild) return;
    watcher = new IntersectionObserver((entries) => entries.some((entry) => entry.isIntersecting) && void load(query, cursor + items.length));
    watcher.observe(list.lastElementChild);
  };

  const input = h("input", {
    ...(september ? { "cmdk-input": "", "role": "combobox" } : !older() && { id: "global-search-modal-input", name: "global-search" }),
    placeholder: older() ? "Search chats..." : t("Search"),
    input(event) {
      clearTimeout(timer);
      timer = setTimeout(() => load(event.target.value.trim(), 0), 250);
    },
  });
  const close = () => {
    clearTimeout(timer);
    watcher?.disconnect();
    document.removeEventListener("keydown", escape);
    backdrop.remove();
  };
  const escape = (/** @type {KeyboardEvent} */ event) => event.key === "Escape" && close();
  const backdrop = h("div", { "class": "backdrop", "data-testid": older() && "modal-fanny-pack" },
    h("div", { "role": "dialog", "class": september ? "dialog global-command-menu-dialog" : "dialog", "data-testid": !september && !older() && "modal-global-search" },
      h("header", {}, input, iconButton(september || older() ? "Close" : "Close global search", "✕", { click: close })), scroller));
  list.addEventListener("click", ({ target }) => target instanceof Element && target.closest(".item") && close());
  document.addEventListener("keydown", escape);
  document.body.append(backdrop);
  input.focus();
  void load("", 0);
}

export function searchButton() {
  return h("button", { "type": "button", "class": "item", "aria-label": !older() && t("Search"), "click": openSearch }, t(older() ? "Search chats" : "Search"));
}
