/** @import { Child, Job } from "./types" */
import { h } from "./dom.js";

/** Every status, in the order in which counts are shown, with its colour. @type {Record<string, string>} */
export const tones = {
  needs_recovery: "red",
  failed: "red",
  waiting: "amber",
  running: "blue",
  pending: "grey",
  awaiting_approval: "violet",
  parked: "violet",
  done: "green",
  skipped: "grey",
  cancelled: "grey",
};

/** @param {string} name */
export const spaced = (name) => name.replaceAll("_", " ").replace(/stage(\d)/, "stage $1");

/** The pool that a lane's name stands for, if it does. @param {string} lane */
export const poolOf = (lane) => /^pool:(.*)/.exec(lane)?.[1];

/** @param {string} name */
export const capital = (name) => name[0].toUpperCase() + spaced(name.slice(1)).replaceAll("-", " ");

/** The time of day, with its date unless that is today's. @param {string | number} time */
export function localTime(time) {
  const at = new Date(time);
  return at.toLocaleString([], { timeStyle: "short", dateStyle: at.toDateString() === new Date().toDateString() ? undefined : "medium" });
}

/** @param {number} seconds */
export function duration(seconds) {
  const minutes = Math.round(seconds / 60);
  if (seconds < 60) return `${Math.max(1, Math.round(seconds))} s`;
  return minutes < 60 ? `${minutes} min` : `${Math.floor(minutes / 60)} h${minutes % 60 ? ` ${minutes % 60} min` : ""}`;
}

/** @param {number} n */
export const count = (n) => n.toLocaleString("en");

/** @param {number} n @param {string} noun */
export const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : noun.endsWith("ch") ? "es" : "s"}`;

/** @param {string} status */
export const statusPill = (status) => h(`span.pill.${tones[status] ?? "grey"}`, {}, spaced(status));

/** @param {Job} job */
export const title = (job) => job.excerpt || job.prompt || job.action || job.kind;

/** The start of a text, in quotation marks. @param {string} text */
export function quoted(text) {
  const letters = [...text.slice(0, 300).replace(/\s+/g, " ").trim()];
  return `“${letters.slice(0, 60).join("")}${letters.length > 60 ? "…" : ""}”`;
}

/** @param {string} section @param {string} name */
export const href = (section, name) => `#/${section}/${encodeURIComponent(name)}`;

/** @param {{ id: string }} job */
export const jobHref = (job) => href("jobs", job.id);

/** @param {Record<string, string> | URLSearchParams} filters */
export const listHref = (filters) => `#/?${new URLSearchParams(filters)}`;

/** The list of jobs as it was last seen, with its filters. */
export const jobsHome = { href: "#/" };

/** The name by which the API finds a job's conversation; empty while it has none. @param {Job} job */
export const conversationName = (job) => job.alias || job.conversation_id;

/** @param {string} name @param {Child[]} content */
export const section = (name, ...content) => h("section.card", { "data-key": name, "aria-label": name }, h("h2", {}, name), content);

/** A page's first line. @param {Child} back @param {string} name @param {Child} state @param {Child[]} buttons */
export const heading = (back, name, state, ...buttons) =>
  h("div.heading.line", {}, back, h("h1", { tabindex: -1 }, name), state, h("div.buttons", {}, buttons));

export const pageSize = 50;

/**
 * The last line of a list that is read by offset.
 * @param {string} address of the list @param {URLSearchParams} query @param {number} total @param {string} noun
 */
export function pager(address, query, total, noun) {
  const offset = Number(query.get("offset"));
  /** @param {string} label @param {number} to */
  const link = (label, to) => h("a", { href: `${address}?${new URLSearchParams({ ...Object.fromEntries(query), offset: String(to) })}`, "data-key": label }, label);
  return h("div.pager.line", {},
    h("span.muted", { id: "extent" }, total > pageSize && `${count(offset + 1)} to ${count(Math.min(total, offset + pageSize))} of `, plural(total, noun)),
    offset > 0 && link("← Previous", Math.max(0, offset - pageSize)),
    offset + pageSize < total && link("Next →", offset + pageSize));
}

/** @param {string} time */
export function ago(time) {
  const seconds = Math.max(0, (Date.now() - Date.parse(time)) / 1000);
  /** @type {[number, string][]} */
  const units = [[86400, "d"], [3600, "h"], [60, "min"]];
  const unit = units.find(([length]) => seconds >= length);
  const text = unit ? `${Math.floor(seconds / unit[0])} ${unit[1]} ago` : "just now";
  return h("time", { datetime: time, title: new Date(time).toLocaleString() }, text);
}

/** @param {number} bytes */
export function size(bytes) {
  if (bytes < 1024) return `${bytes} B`;
  return bytes < 1 << 20 ? `${Math.round(bytes / 1024)} KiB` : `${(bytes / (1 << 20)).toFixed(1)} MiB`;
}
