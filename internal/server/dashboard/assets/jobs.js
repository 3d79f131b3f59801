/** @import { Job, JobPage, Lane } from "./types" */
import { verbButtons } from "./actions.js";
import { call } from "./api.js";
import { byId, draw, h } from "./dom.js";
import { ago, conversationName, count, dueAt, jobCount, jobHref, listHref, spaced, statusPill, title, tones } from "./words.js";

const pageSize = 50;
/** How many requests a search makes before it shows what it has. */
const searchRequests = 12;

const form = /** @type {HTMLFormElement} */ (byId("filters"));

/** @param {string} name */
export const filterField = (name) => /** @type {HTMLInputElement} */ (form.elements.namedItem(name));

/** The filters in the address. Its "pages" lists the cursors that led to this page. */
export const filters = () => new URLSearchParams(location.hash.split("?")[1]);

/** @param {Record<string, string>} changes an empty value removes a filter */
function hrefWith(changes) {
  const changed = filters();
  for (const [name, value] of Object.entries({ pages: "", ...changes })) {
    if (value) changed.set(name, value);
    else changed.delete(name);
  }
  return listHref(changed);
}

const trail = () => filters().get("pages")?.split("-") ?? [];

let typing = 0;
form.onsubmit = (/** @type {Event} */ event) => event.preventDefault();
form.oninput = (/** @type {Event} */ event) => {
  const apply = () => location.replace(hrefWith({ q: filterField("q").value, lane: filterField("lane").value, status: filterField("status").value }));
  clearTimeout(typing);
  if (event.target === filterField("q")) typing = setTimeout(apply, 200);
  else apply();
};
addEventListener("hashchange", () => location.hash.startsWith("#/jobs/") && clearTimeout(typing));

/** Reads the page that the address names. A search may need several requests to fill it. */
export async function readJobs() {
  const query = filters();
  query.delete("pages");
  /** @type {JobPage} */
  let page = { jobs: [], next_cursor: trail().at(-1) ?? "", total: 0, search: false, scanned: 0 };
  let requests = 0;
  do {
    query.set("cursor", page.next_cursor);
    query.set("limit", String(pageSize - page.jobs.length));
    /** @type {JobPage} */
    const more = await call(`/jobs?${query}`);
    page = { ...more, jobs: [...page.jobs, ...more.jobs], scanned: page.scanned + more.scanned };
  } while (++requests < searchRequests && page.next_cursor && page.jobs.length < pageSize);
  return { page, costly: requests > 1 };
}

/** @param {Job} job */
function row(job) {
  const conversation = conversationName(job);
  const due = dueAt(job);
  const note = job.code || (due ? `not before ${due}` : job.incident && `recovery: ${spaced(job.incident.state)}`);
  return h("tr", { "data-key": job.id },
    h("td.status", {}, statusPill(job.status)),
    h("td.prompt", {}, h("a.clip", { href: jobHref(job) }, title(job)), note && h("span.code.muted.clip", {}, note)),
    h("td.conversation", {}, conversation && h("a.clip", { href: listHref({ conversation }) }, conversation)),
    h("td.lane-name.muted", {}, h("span.clip", { title: job.lane }, job.lane)),
    h("td.age.muted", {}, ago(job.created_at)),
    h("td.act", {}, verbButtons(job, job.verbs.filter((verb) => verb === "approve" || verb === "unpark"))));
}

/** Says how much of the whole this page is. @param {JobPage} page */
function extent(page) {
  const shown = page.jobs.length;
  if (!page.search) return page.next_cursor || trail().length > 0 ? `Page ${trail().length + 1}: ${count(shown)} of ${jobCount(page.total)}` : jobCount(shown);
  const found = `${jobCount(shown)} found${trail().length > 0 ? " on this page" : ""}`;
  if (!page.next_cursor) return `${found}. The search has reached the end.`;
  return `${found} among ${count(page.scanned)} of ${count(page.total)}. Older jobs have not been searched yet.`;
}

/** @param {JobPage} page */
export function drawJobs(page) {
  const chips = ["conversation", "failure"].filter((name) => filters().has(name)).map((name) =>
    h("a.pill.blue", { href: hrefWith({ [name]: "" }), title: "Remove this filter" }, `${name}: ${filters().get(name)} ×`));
  const heads = { status: "Status", prompt: "Prompt", conversation: "Conversation", "lane-name": "Lane", age: "Enqueued", act: "" };
  const empty = filters().size > 0 ? "No job here matches." : "No jobs yet. Press New prompt, or run: cbq enqueue \"Hello\"";
  /** @param {string} label @param {string[]} pages */
  const pager = (label, pages) => h("a", { href: hrefWith({ pages: pages.join("-") }), "data-key": label }, label);
  draw(byId("jobs"),
    chips.length > 0 && h("p.line.chips", {}, chips),
    page.jobs.length === 0
      ? h("p.empty.muted", { "data-key": "empty" }, empty)
      : h("table", {},
        h("thead", {}, h("tr", {}, Object.entries(heads).map(([name, label]) => h(`th.${name}`, {}, label)))),
        h("tbody", {}, page.jobs.map(row))),
    h("footer.line", {},
      h("span.muted", { id: "extent" }, extent(page)),
      trail().length > 0 && pager("← Newer", trail().slice(0, -1)),
      page.next_cursor && pager(page.search ? "Search older →" : "Older →", [...trail(), page.next_cursor])));
}

/** Makes the form show the address's filters. @param {Lane[]} lanes */
export function drawFilters(lanes) {
  /** @param {string} value */
  const option = (value, label = value) => h("option", { value, "data-key": value }, label);
  draw(filterField("lane"), option("", "All lanes"), lanes.map((lane) => option(lane.name)));
  draw(filterField("status"), option("", "Any status"), Object.keys(tones).map((status) => option(status, spaced(status))));
  for (const name of ["q", "lane", "status"]) {
    const field = filterField(name);
    if (field !== document.activeElement) field.value = filters().get(name) ?? "";
  }
}
