// The open conversation's menu, and what an archived conversation has in the composer's place.

import { control, h, iconButton, logClick, painters, post, redraw, september, state, textButton } from "./core.js";
import { menuItem, menuTrigger } from "./menu.js";
import { navigate } from "./router.js";

/** @param {boolean} archived */
async function setArchived(archived) {
  const { thread } = state;
  const response = await post(`/backend-api/conversation/${thread.id}`, { is_archived: archived }, { method: "PATCH" });
  if (!response.ok || thread !== state.thread) return;
  thread.archived = archived;
  if (archived) await navigate("/");
  redraw();
}

export function titleBar() {
  const button = september ? iconButton("More", "…") : iconButton("Open conversation options", "…", { "data-testid": "conversation-options-button" });
  const bar = h("div", { "data-app-shell-main-titlebar": september, "style": "position:absolute;top:8px;right:20px;z-index:1", "hidden": true }, menuTrigger(button, () => [
    ...control("archive", () => menuItem("Archive", () => void setArchived(true), { "data-testid": !september && "archive-chat-menu-item" })),
    menuItem("Report", () => logClick("report")),
    menuItem("Delete", () => logClick("delete"), { "data-testid": "delete-chat-menu-item" }),
  ]));
  painters.push(() => bar.toggleAttribute("hidden", !state.thread.id || Boolean(state.thread.temporary)));
  return bar;
}

/** @param {HTMLElement} footer the composer's */
export function archivedNotice(footer) {
  const notice = h("div", { class: "footer small", hidden: true }, "This conversation is archived. ", textButton("Unarchive", { click: () => setArchived(false) }));
  painters.push(() => {
    footer.toggleAttribute("hidden", Boolean(state.thread.archived));
    notice.toggleAttribute("hidden", !state.thread.archived);
  });
  return notice;
}
