/** @import { Batch, PageMaker } from "./types" */
import { call } from "./api.js";
import { h } from "./dom.js";
import { filePicker } from "./draft.js";
import { newBatch } from "./upload.js";
import { ago, count, duration, heading, href, localTime, pager, pageSize, tones } from "./words.js";

/** @param {Batch} batch */
export function batchPill({ counts, finished, incomplete }) {
  if (counts.failed + counts.needs_recovery > 0) return h("span.pill.red", {}, "needs you");
  if (finished) return h("span.pill.green", {}, "finished");
  if (incomplete) return h("span.pill.amber", {}, "not all queued");
  if (counts.waiting > 0) return h("span.pill.amber", {}, "waiting");
  return counts.running + counts.pending > 0 ? h("span.pill.blue", {}, "under way") : h("span.pill.violet", {}, "set aside");
}

/** @param {Batch} batch */
export function estimate({ seconds_left: left, finished, changed_at: changed, counts }) {
  if (left !== null) return `About ${duration(left)} left, until ${localTime(Date.now() + left * 1000)}`;
  if (finished) return changed ? `Ended ${localTime(changed)}` : "";
  return counts.done > 0 ? "No estimate while it is held" : "An estimate follows the first answer";
}

/** @param {Batch} batch */
export function progressBar({ counts, rows }) {
  let x = 0;
  const parts = ["done", "skipped", "cancelled", "failed", "needs_recovery", "waiting", "running", "awaiting_approval", "parked"].map((status) => {
    const width = (100 * counts[status]) / Math.max(rows, 1);
    x += width;
    return h(`rect.${tones[status]}`, { "data-key": status, x: x - width, width, height: 1 });
  });
  return h("svg.progress", { viewBox: "0 0 100 1", preserveAspectRatio: "none", role: "img", "aria-label": `${counts.done} of ${rows} rows done` }, parts);
}

/** @param {Batch} batch */
const card = (batch) => h("li.card.stack", { "data-key": batch.name, "data-row": true },
  h("div.line.bar", {}, h("h2.clip", {}, h("a", { href: href("batches", batch.name) }, batch.name)), batchPill(batch)),
  progressBar(batch),
  h("p.line.bar.wrap.muted", {}, h("span", {}, `${count(batch.counts.done)} of ${count(batch.rows)} done`, batch.created_at && [" · started ", ago(batch.created_at)]), h("span", {}, estimate(batch))));

/** @type {PageMaker} */
export function batchesPage(_, query) {
  const offset = Number(query.get("offset"));
  /** @type {Batch[]} */
  let batches;
  return {
    async load() {
      batches = (await call("/batches")).batches.reverse();
    },
    view: () => [
      heading(null, "Batches", h("span.muted", {}, count(batches.length))),
      h("div.drop", {},
        h("p", {}, h("strong", {}, "Drop a spreadsheet of prompts here"), h("span.muted", {}, "Each row becomes a job. You see the first prompts before anything is queued.")),
        filePicker("Choose a file", ([file]) => newBatch(file))),
      h("ul.batches", {}, batches.slice(offset, offset + pageSize).map(card)),
      batches.length > pageSize && pager("#/batches", query, batches.length, "batch"),
    ],
    title: () => "Batches",
  };
}
