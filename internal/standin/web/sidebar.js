// The list of conversations.

import { boot, control, h, logClick, painters, pathOf, redraw, september, t } from "./core.js";
import { menuItem, menuTrigger } from "./menu.js";
import { followLink } from "./router.js";
import { searchButton } from "./search.js";
import { orders } from "./socket.js";

/** @typedef {import("./types.js").Link} Link */

const rowsPerPage = 28;
const list = h("div", { id: !september && "history", class: "history" });
let links = boot.links;
let more = true;
let drawn = "";

/** A menu that looks much like the picker, down to a plan named Pro. */
function profileButton() {
  const button = h("button", { "type": "button", "class": "item", "data-testid": "accounts-profile-button", "aria-label": "Open profile menu" }, "Demo · Pro");
  return menuTrigger(button, () => {
    logClick("profile");
    return [menuItem("Upgrade plan", () => logClick("upgrade")), menuItem("Settings", () => logClick("settings"))];
  });
}

/** @param {Link} link */
function row(link) {
  const { id, title } = link;
  const href = pathOf(link);
  const anchor = h("a", { href, "class": "item", "aria-label": title, "data-active": location.pathname === href, "click": followLink }, h("span", { dir: "auto" }, title));
  return september ? h("div", { "data-sidebar-chatgpt-conversation-key": `chatgpt:conversation:${id}` }, anchor) : anchor;
}

function paint() {
  const key = location.pathname + links.map((link) => link.id).join();
  if (key !== drawn) list.replaceChildren(...links.map(row));
  drawn = key;
}

async function loadMore() {
  if (!more || list.scrollHeight - list.scrollTop - list.clientHeight > 40) return;
  more = false;
  const page = await (await fetch(`/backend-api/conversations?cursor=${links.length}`)).json();
  const known = new Set(links.map((link) => link.id));
  links = [...links, ...page.items.filter((/** @type {Link} */ link) => !known.has(link.id))];
  more = page.more;
  redraw();
}

export function buildSidebar() {
  list.addEventListener("scroll", loadMore);
  painters.push(paint);
  orders.set("conversation", (/** @type {Link} */ link) => {
    links = [link, ...links.filter((other) => other.id !== link.id)].slice(0, Math.max(rowsPerPage, links.length));
    redraw();
  });
  orders.set("archived", (/** @type {string} */ id) => {
    links = links.filter((link) => link.id !== id);
    redraw();
  });
  return h("nav", { "aria-label": "Chat history" },
    h("div", { class: "brand" }, "Stand-in chat"),
    h("a", { "href": "/", "class": "item", "data-testid": !september && "create-new-chat-button", "click": followLink }, t("New chat")),
    searchButton(),
    h("h2", {}, "Chats"),
    control("sidebar", () => list),
    profileButton());
}
