// Says why a job does not move.
/** @import { Child, Job, Wait } from "./types" */
import { call } from "./api.js";
import { h } from "./dom.js";
import { ago, jobHref, localTime, poolOf, quoted, spaced } from "./words.js";

/** Gives each pending job what it waits for. @param {Job[]} jobs */
export async function readWaits(jobs) {
  const ids = jobs.filter((job) => job.status === "pending").map((job) => job.id);
  /** @type {Record<string, Wait>} */
  const waits = ids.length > 0 ? await call(`/dashboard/waits?ids=${ids}`) : {};
  for (const job of jobs) job.wait = waits[job.id];
}

/** What a pending job waits for. @param {Job} job @returns {Child} */
export function waitsFor({ wait, lane, waits_for: needed }, linked = true) {
  if (!wait) return null;
  /** @param {string} id @param {string} text */
  const link = (id, text) => (linked ? h("a", { href: jobHref({ id }) }, text) : text);
  const place = poolOf(lane) ? "pool" : "lane";
  const { behind } = wait;
  const reasons = [
    needed && ["It needs the answer to ", link(needed, behind?.id === needed ? quoted(behind.excerpt) : `job ${needed}`), "."],
    wait.until && `It is not sent before ${localTime(wait.until)}.`,
    wait.paused && `Its ${place} is paused.`,
    wait.idle && `No worker serves its ${place}.`,
    behind && behind.id !== needed && ["It is behind ", link(behind.id, quoted(behind.excerpt)), ` (${behind.code || spaced(behind.status)}).`],
  ].filter(Boolean);
  return reasons.length > 0 ? reasons.map((reason) => [reason, " "]) : "It is next.";
}

/** @param {Job} job */
export const mustActPill = (job) => job.must_act && h("span.pill.solid", {}, "needs you");

/** One line under a job in a list. @param {Job} job */
export function note(job) {
  if (job.code === job.status.toUpperCase()) return null;
  const text = job.code
    ? [h("span.code", {}, job.code), job.must_act && " · needs you", job.resume_at && ` · until ${localTime(job.resume_at)}`]
    : waitsFor(job, false) ?? (job.incident && `recovery: ${spaced(job.incident.state)}`);
  return text && h("span.note.muted.clip", {}, text);
}

/** Why a job is held or has ended, and what can be done about it. @param {Job} job */
export function explanation(job) {
  const passes = job.held_at && !job.must_act;
  return [
    h("p", {}, h("strong.code", {}, job.code), job.held_at && h("span.muted", {}, " · held ", ago(job.held_at)),
      passes && h("span.muted", {}, " · goes on by itself", job.resume_at && ` at ${localTime(job.resume_at)}`)),
    h("p", {}, job.message),
    job.next && !passes && h("p.muted", {}, "In a terminal: ", h("code", {}, job.next)),
  ];
}
