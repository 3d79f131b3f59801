/** @import { Job } from "./types" */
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

/** @param {string} time */
export const localTime = (time) => new Date(time).toLocaleString();

/** When a job that is not due yet will be. @param {Job} job */
export const dueAt = (job) => job.status === "pending" && job.not_before && Date.parse(job.not_before) > Date.now() && localTime(job.not_before);

/** @param {number} n */
export const count = (n) => n.toLocaleString("en");

/** @param {number} n */
export const jobCount = (n) => `${count(n)} ${n === 1 ? "job" : "jobs"}`;

/** @param {string} status */
export const statusPill = (status) => h(`span.pill.${tones[status]}`, {}, spaced(status));

/** @param {Job} job */
export const title = (job) => job.excerpt || job.action || job.kind;

/** @param {Job} job */
export const jobHref = (job) => `#/jobs/${encodeURIComponent(job.id)}`;

/** @param {Record<string, string> | URLSearchParams} filters */
export const listHref = (filters) => `#/?${new URLSearchParams(filters)}`;

/** The name by which the API finds a job's conversation; empty while it has none. @param {Job} job */
export const conversationName = (job) => job.alias || job.conversation_id;

/** @param {string} time */
export function ago(time) {
  const seconds = Math.max(0, (Date.now() - Date.parse(time)) / 1000);
  /** @type {[number, string][]} */
  const units = [[86400, "d"], [3600, "h"], [60, "min"]];
  const unit = units.find(([length]) => seconds >= length);
  const text = unit ? `${Math.floor(seconds / unit[0])} ${unit[1]} ago` : "just now";
  return h("time", { datetime: time, title: localTime(time) }, text);
}

/** @param {number} bytes */
export function size(bytes) {
  if (bytes < 1024) return `${bytes} B`;
  return bytes < 1 << 20 ? `${Math.round(bytes / 1024)} KiB` : `${(bytes / (1 << 20)).toFixed(1)} MiB`;
}
