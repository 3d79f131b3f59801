// The first page: lanes, jobs and failures.
/** @import { Failures, Job, JobPage, PageMaker } from "./types" */
import { verbButtons } from "./actions.js";
import { call } from "./api.js";
import { h } from "./dom.js";
import { health } from "./health.js";
import { failuresCard, laneCards } from "./lanes.js";
import { readJobs, searching } from "./search.js";
import { note, readWaits } from "./why.js";
import { ago, conversationName, count, href, jobHref, listHref, plural, spaced, statusPill, title, tones } from "./words.js";

/** The address with other filters. Its "pages" lists the cursors that led to this page. @param {Record<string, string>} changes an empty value removes one */
function hrefWith(changes) {
  const changed = new URLSearchParams(location.hash.split("?")[1]);
  for (const [name, value] of Object.entries({ pages: "", ...changes })) {
    if (value) changed.set(name, value);
    else changed.delete(name);
  }
  return listHref(changed);
}

let typing = 0;
addEventListener("hashchange", () => /^#\/\w/.test(location.hash) && clearTimeout(typing));

/** @param {URLSearchParams} filters */
function filterForm(filters) {
  const oninput = (/** @type {{ target: HTMLInputElement }} */ { target: { name, value } }) => {
    const apply = () => location.replace(hrefWith({ [name]: value }));
    if (name !== "q") return apply();
    clearTimeout(typing);
    typing = setTimeout(apply, 200);
  };
  /** @param {string} name @param {string} label @param {string} any @param {string[]} values */
  const select = (name, label, any, values, shown = (/** @type {string} */ value) => value) => h("select", { name, "aria-label": label },
    ["", ...values].map((value) => h("option", { value, "data-key": value, selected: value === (filters.get(name) ?? "") }, shown(value) || any)));
  return h("form.filters", { role: "search", oninput, onsubmit: () => false },
    h("h2", {}, "Jobs"),
    h("input", { id: "search", name: "q", type: "search", value: filters.get("q") ?? "", placeholder: "Search prompts, answers, ids", "aria-label": "Search", "aria-keyshortcuts": "/" }),
    select("lane", "Lane", "All lanes", health.lanes?.map((lane) => lane.name) ?? []),
    select("status", "Status", "Any status", Object.keys(tones), spaced));
}

/** @param {Job} job */
function row(job) {
  const conversation = conversationName(job);
  return h("tr", { "data-key": job.id, "data-row": true },
    h("td.status", {}, statusPill(job.status)),
    h("td.prompt", {}, h("a.clip", { href: jobHref(job) }, title(job)), note(job)),
    h("td.conversation", {}, conversation && h("a.clip", { href: href("conversations", conversation) }, conversation)),
    h("td.lane-name.muted", {}, h("span.clip", { title: job.lane }, job.lane)),
    h("td.age.muted", {}, ago(job.created_at)),
    h("td.act", {}, verbButtons(job, job.verbs.filter((verb) => verb === "approve" || verb === "unpark"))));
}

/** Says how much of the whole this page is. @param {JobPage} page @param {number} number of the page */
function extent(page, number) {
  const shown = page.jobs.length;
  if (!page.search) return page.next_cursor || number > 1 ? `Page ${number}: ${count(shown)} of ${plural(page.total, "job")}` : plural(shown, "job");
  if (searching(page)) return `Searching: ${plural(shown, "job")} found among ${count(page.scanned)} of ${count(page.total)}.`;
  return `${plural(shown, "job")} found${number > 1 || page.next_cursor ? " on this page." : ". The search has reached the end."}`;
}

/** @param {JobPage} page @param {URLSearchParams} filters @param {string[]} trail */
function list(page, filters, trail) {
  const chips = ["conversation", "failure"].filter((name) => filters.has(name)).map((name) =>
    h("a.pill.blue", { href: hrefWith({ [name]: "" }), title: "Remove this filter" }, `${name}: ${filters.get(name)} ×`));
  const heads = { status: "Status", prompt: "Prompt", conversation: "Conversation", "lane-name": "Lane", age: "Enqueued", act: h("span.unseen", {}, "Action") };
  const empty = filters.size > 0 ? "No job here matches." : "No jobs yet. Press New prompt, or drop a spreadsheet of prompts on this page.";
  /** @param {string} label @param {string[]} pages */
  const turn = (label, pages) => h("a", { href: hrefWith({ pages: pages.join("-") }), "data-key": label }, label);
  return h("section.card.list", { id: "jobs", "data-key": "jobs", "aria-label": "Jobs" },
    filterForm(filters),
    chips.length > 0 && h("p.chips.line", {}, chips),
    h("table", {},
      h("thead", {}, h("tr", {}, Object.entries(heads).map(([name, label]) => h(`th.${name}`, {}, label)))),
      h("tbody", {}, page.jobs.map(row))),
    page.jobs.length === 0 && !searching(page) && h("p.empty.muted", {}, empty),
    h("div.pager.line", {},
      h("span.muted", { id: "extent" }, extent(page, trail.length + 1)),
      trail.length > 0 && turn("← Newer", trail.slice(0, -1)),
      page.next_cursor && !searching(page) && turn("Older →", [...trail, page.next_cursor])));
}

/** @type {PageMaker} */
export function jobsPage(_, filters) {
  const trail = filters.get("pages")?.split("-") ?? [];
  filters.delete("pages");
  /** @type {JobPage} */
  let page;
  /** @type {Failures} */
  let failures;
  return {
    async load() {
      const read = await Promise.all([readJobs(filters, trail.at(-1) ?? "", page), call("/failures")]);
      await readWaits(read[0].jobs);
      [page, failures] = read;
      return page.behind || searching(page);
    },
    view: () => [
      h("h1.unseen", { tabindex: -1 }, "Lanes and jobs"),
      laneCards(health.lanes ?? []),
      h("div.columns", {}, list(page, filters, trail), failuresCard(failures, health.lanes ?? [])),
    ],
    title: () => "",
  };
}
