/** @import { Batch, PageMaker, Row } from "./types" */
import { button, verbButtons } from "./actions.js";
import { cellText, isRecord } from "./answer.js";
import { call, download } from "./api.js";
import { batchPill, estimate, progressBar } from "./batches.js";
import { openDialog, toast } from "./dialog.js";
import { h } from "./dom.js";
import { health } from "./health.js";
import { laneCards } from "./lanes.js";
import { Night } from "./night.js";
import { note, readWaits } from "./why.js";
import { count, heading, href, jobHref, pager, plural, spaced, statusPill, tones } from "./words.js";

/** How many of the file's own columns are shown, and how much of any cell. */
const inputsShown = 3;
const cellLength = 300;

/** @param {unknown[]} values */
const columnsOf = (values) => [...new Set(values.filter(isRecord).flatMap(Object.keys))];

/** @param {unknown} value */
const cell = (value) => h("span.clamp", {}, cellText(value).slice(0, cellLength));

/** @param {Row[]} rows */
function table(rows) {
  const inputs = columnsOf(rows.map((row) => row.input)).slice(0, inputsShown);
  const fields = columnsOf(rows.map((row) => row.job?.data));
  const line = (/** @type {Row} */ { number, input, job, job_id: id }) => h("tr", { "data-key": id, "data-row": true },
    h("td.number", {}, job ? h("a", { href: jobHref(job), "aria-label": `Row ${number}` }, count(number)) : count(number)),
    h("td.state", {}, statusPill(job?.status ?? "pruned"), job && note(job)),
    inputs.length > 0 ? inputs.map((name) => h("td", {}, cell(input?.[name]))) : h("td", {}, cell(job?.excerpt)),
    isRecord(job?.data) && fields.length > 0
      ? fields.map((name) => h("td.result", {}, cell(Object(job.data)[name])))
      : h("td.result", { colspan: Math.max(fields.length, 1) }, cell(job?.answer)),
    h("td.act", {}, job && verbButtons(job, job.verbs.filter((verb) => verb === "approve" || verb === "unpark" || (verb === "retry" && job.code && job.status !== "waiting")))));
  return h("div.scrolls", { tabindex: 0, role: "group", "aria-label": "Table of rows" }, h("table", {},
    h("thead", {}, h("tr", {}, h("th.number", {}, "Row"), h("th.state", {}, "Status"),
      (inputs.length > 0 ? inputs : ["Prompt"]).map((name) => h("th", {}, name)),
      (fields.length > 0 ? fields : ["Answer"]).map((name) => h("th.result", {}, name)),
      h("th.act", {}, h("span.unseen", {}, "Action")))),
    h("tbody", {}, rows.map(line))));
}

/** @type {PageMaker} */
export function batchPage(name, query) {
  const [path, address, night] = [`/batches/${encodeURIComponent(name)}`, href("batches", name), new Night()];
  /** @type {Batch} */
  let batch;
  /** @type {{ rows: Row[], total: number }} */
  let page;

  /** @param {string} label @param {string} warning @param {string} verb @param {string} outcome @param {string[]} [statuses] */
  const steer = (label, warning, verb, outcome, statuses) => button(label, `batch ${name}`, () => openDialog(`${label}?`, label, h("p", {}, warning), async () => {
    const { jobs, left_out: left } = await call(`${path}/${verb}`, { statuses });
    toast(`${outcome} ${plural(jobs.length, "row")} of “${name}”. ${left.length > 0 ? `${count(left.length)} left out. ${left[0]}` : ""}`, left.length > 0);
  }));
  /** @param {string} label @param {string} format */
  const downloadButton = (label, format) => button(label, "download", () => download(`${path}/results?format=${format}`));
  /** @param {string} status @param {number} n */
  const tab = (status, n) => h("a", { href: address + (status && `?status=${status}`), "data-key": status, "aria-current": (query.get("status") ?? "") === status && "true" },
    h("strong", {}, count(n)), ` ${spaced(status) || "in all"}`);
  const readRows = async () => {
    /** @type {typeof page} */
    const read = await call(`${path}/rows?${query}`);
    await readWaits(read.rows.flatMap((row) => row.job ?? []));
    return read;
  };

  return {
    async load() {
      const read = await Promise.all([call(path), readRows(), night.read(name, batch)]);
      [batch, page] = read;
      return read[2];
    },
    view() {
      const { counts } = batch;
      const stopped = (health.lanes ?? [])
        .map((lane) => ({ ...lane, active: lane.active.filter((job) => job.code && !job.aside) }))
        .filter((lane) => night.lanes.includes(lane.name) && (lane.paused || !lane.browser || lane.active.some((job) => job.code !== "PACED")));
      return [
        heading(h("a.back", { href: "#/batches" }, "← Batches"), name, batchPill(batch),
          counts.failed > 0 && steer("Retry failed rows", `Every row that has failed runs again: ${count(counts.failed)} at present. A prompt that the app already has is sent a second time.`, "retry", "Retrying", ["failed"]),
          !batch.finished && steer("Cancel the rest", "Every row that has not ended is withdrawn, and an answer under way is stopped. Answers so far are kept.", "cancel", "Cancelled"),
          downloadButton("Download CSV", "csv"), downloadButton("Excel", "xlsx"), downloadButton("JSONL", "jsonl")),
        h("section.card", { "data-key": "progress", "aria-label": "Progress" },
          h("p.line.bar.wrap", {}, h("span", {}, h("strong.figure", {}, count(counts.done)), ` of ${plural(batch.rows, "row")} done`), h("span.muted", { id: "estimate" }, estimate(batch))),
          progressBar(batch)),
        !batch.finished && stopped.length > 0 && laneCards(stopped),
        night.chart(batch),
        h("section.card.list.rows", { "data-key": "rows", "aria-label": "Rows" },
          h("div.filters", {}, h("h2", {}, "Rows"),
            h("p.counts", {}, tab("", batch.rows), Object.keys(tones).map((status) => counts[status] > 0 && tab(status, counts[status])))),
          table(page.rows),
          pager(address, query, page.total, "row")),
      ];
    },
    title: () => `${count(batch.counts.done)}/${count(batch.rows)} ${name}`,
  };
}
