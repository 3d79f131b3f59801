// Builds the page and takes the orders of tests.

import { archivedNotice, titleBar } from "./archive.js";
import { photoInputs } from "./attachments.js";
import { buildComposer, restoreLateDraft, setDraft, submit } from "./composer.js";
import { boot, h, options, redraw, september, state } from "./core.js";
import { challengePage, showDialog, showRefusal } from "./dialogs.js";
import { pickerPill } from "./picker.js";
import { takeUpdate } from "./record.js";
import { navigate, openRoute } from "./router.js";
import { buildSidebar } from "./sidebar.js";
import { connect, orders } from "./socket.js";
import { buildThread } from "./thread.js";
import { stopReply } from "./turns.js";

function enter() {
  if (!submit()) throw new Error("the page did not send");
}

orders.set("dialog", (kind) => {
  if (!kind) showRefusal("");
  showDialog(kind);
});
orders.set("options", (changed) => {
  Object.assign(options, changed, { Layout: options.Layout });
  for (const turn of state.thread.turns) turn.promptChanged = turn.answerChanged = true;
  redraw();
});
orders.set("update", takeUpdate);
orders.set("type", setDraft);
orders.set("enter", enter);
orders.set("send", (text) => {
  setDraft(text);
  enter();
});
orders.set("stop", () => {
  if (!stopReply()) throw new Error("no reply is under way");
});
orders.set("open", (id) => navigate(id ? `/c/${id}` : "/"));
orders.set("reload", () => setTimeout(() => location.reload()));

if (boot.dialog === "challenge") {
  document.body.append(challengePage());
} else {
  const footer = h("div", { "class": "footer", "data-thread-scroll-footer": september && "true" }, buildComposer(),
    h("div", { "class": "small", "data-markdown-copy": september && "exclude" }, "This is cbq's stand-in app. No model is behind it."));
  const header = options.Picker === "switcher" && h("header", { id: "page-header" }, pickerPill());
  const marks = september ? { "data-app-shell-focus-area": "main", "data-app-shell-active-page": "true" } : { id: "thread" };
  document.body.append(buildSidebar(), h("main", {}, h("div", { class: "page", ...marks }, header, titleBar(), buildThread(), footer, archivedNotice(footer), !september && photoInputs())));
  showDialog(boot.dialog);
  addEventListener("popstate", () => void openRoute());
  void openRoute();
  void restoreLateDraft();
}
connect();
