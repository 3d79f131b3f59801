// The list of conversations.

import { boot, control, h, logClick, painters, redraw, september, t } from "./core.js";
import { followLink } from "./router.js";
import { orders } from "./socket.js";

/** @typedef {import("./types.js").Link} Link */

const rowsPerPage = 28;
const list = h("div", { id: !september && "history", class: "history" });
let links = boot.links;
let drawn = "";

/** @param {Link} link */
function row({ id, title }) {
  const href = `/c/${id}`;
  const anchor = h("a", { href, "class": "item", "aria-label": title, "data-active": location.pathname === href, "click": followLink }, h("span", { dir: "auto" }, title));
  return september ? h("div", { "data-sidebar-chatgpt-conversation-key": `chatgpt:conversation:${id}` }, anchor) : anchor;
}

function paint() {
  const key = location.pathname + links.map((link) => link.id).join();
  if (key !== drawn) list.replaceChildren(...links.map(row));
  drawn = key;
}

export function buildSidebar() {
  painters.push(paint);
  orders.set("conversation", (/** @type {Link} */ link) => {
    links = [link, ...links.filter((other) => other.id !== link.id)].slice(0, Math.max(rowsPerPage, links.length));
    redraw();
  });
  return h("nav", { "aria-label": "Chat history" },
    h("div", { class: "brand" }, "Stand-in chat"),
    control("new-chat", () => h("a", { "href": "/", "class": "item", "data-testid": !september && "create-new-chat-button", "click": followLink }, t("New chat"))),
    h("h2", {}, "Chats"),
    control("sidebar", () => list),
    h("button", { type: "button", class: "item", click: () => logClick("settings") }, t("Settings")));
}
