import { batchPage } from "./batch.js";
import { batchesPage } from "./batches.js";
import { newPrompt } from "./compose.js";
import { conversationPage, conversationsPage } from "./conversation.js";
import { byId } from "./dom.js";
import { checkHealth } from "./health.js";
import { jobPage } from "./job.js";
import { jobsPage } from "./jobs.js";
import { route } from "./router.js";
import { newBatch } from "./upload.js";

/** @param {string | null} theme */
function setTheme(theme) {
  if (theme) document.documentElement.dataset.theme = theme;
}

byId("theme").onclick = () => {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const theme = (document.documentElement.dataset.theme ?? system) === "dark" ? "light" : "dark";
  setTheme(theme);
  localStorage.setItem("theme", theme);
};
byId("new").onclick = () => newPrompt();

addEventListener("keydown", (event) => {
  const typing = event.target instanceof Element && event.target.closest("input, textarea, select, dialog[open]");
  if (typing || event.ctrlKey || event.metaKey || event.altKey || !["n", "/"].includes(event.key)) return;
  event.preventDefault();
  if (event.key === "n") newPrompt();
  else document.getElementById("search")?.focus();
});

// A file that is dropped on a prompt's form is attached to it. Anywhere else it starts a batch.
addEventListener("dragover", (event) => event.dataTransfer?.types.includes("Files") && event.preventDefault());
addEventListener("drop", (event) => {
  const file = event.dataTransfer?.files[0];
  if (!file || event.defaultPrevented) return;
  event.preventDefault();
  newBatch(file);
});

setTheme(localStorage.getItem("theme"));
checkHealth();
route({
  "": jobsPage, "jobs/*": jobPage,
  "conversations": conversationsPage, "conversations/*": conversationPage,
  "batches": batchesPage, "batches/*": batchPage,
});
