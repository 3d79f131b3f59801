/** @import { Failures, Job, Lane } from "./types" */
import { pauseButton, skipFailedButton, verbButtons } from "./actions.js";
import { byId, draw, h } from "./dom.js";
import { ago, count, jobHref, listHref, localTime, poolOf, spaced, statusPill, title, tones } from "./words.js";

/** @param {Lane} lane */
export const needsPerson = (lane) => lane.counts.needs_recovery + lane.counts.failed > 0;

/** @param {Lane} lane @returns {[string, string]} its state, and the colour of that */
function stateOf(lane) {
  if (lane.active.some((job) => tones[job.status] === "red" && !job.aside)) return ["held", "red"];
  if (needsPerson(lane)) return ["conversation held", "red"];
  if (lane.paused) return ["paused", "violet"];
  if (!lane.worker) return ["no worker", "amber"];
  if (lane.counts.waiting > 0) return ["waiting", "amber"];
  return lane.counts.running + lane.counts.pending > lane.delayed ? ["working", "blue"] : ["idle", "green"];
}

/** Why a job is held or has ended, and what can be done about it. @param {Job} job */
export function explanation(job) {
  return [
    h("p", {}, h("strong.code", {}, job.code), job.held_at && h("span.muted", {}, " · held ", ago(job.held_at)),
      job.resume_at && h("span.muted", {}, ` · goes on by itself at ${localTime(job.resume_at)}`)),
    h("p", {}, job.message),
    job.next && h("p.muted", {}, "In a terminal: ", h("code", {}, job.next)),
  ];
}

/** @param {Job} job */
function activeJob(job) {
  return h(`div.notice.active.${tones[job.status]}`, { "data-key": job.id },
    h("div.why", {},
      h("p.line", {}, statusPill(job.status), h("a.clip", { href: jobHref(job) }, title(job))),
      job.code && explanation(job)),
    h("div.buttons", {}, verbButtons(job)));
}

/** @param {Lane} lane */
function served(lane) {
  if (poolOf(lane.name)) return lane.members ? `Shared by ${lane.members.join(", ")}` : "No lane draws from this pool";
  return lane.worker ? `Worker up, browser ${lane.browser ? "connected" : "away"}` : "No worker serves this lane";
}

/** @param {Lane} lane */
function laneCard(lane) {
  const [state, tone] = stateOf(lane);
  const counts = Object.keys(tones).filter((status) => lane.counts[status] > 0).map((status) =>
    h("a", { href: listHref({ lane: lane.name, status }), "data-key": status }, h("strong", {}, count(lane.counts[status])), ` ${spaced(status)}`));
  const pool = poolOf(lane.name);
  return h("div.card.lane", { "data-key": lane.name },
    h("div.line", {},
      h("h2", {}, h("span.muted", {}, pool ? "Pool " : "Lane "), pool ?? lane.name),
      h(`span.pill.${tone}`, {}, state),
      lane.paused && state !== "paused" && h("span.pill.violet", {}, "paused"),
      h("span.muted.served", { title: lane.worker }, served(lane)),
      h("span.counts", {}, counts),
      pauseButton(lane)),
    lane.active.map(activeJob));
}

/** @param {Lane[]} lanes */
export function drawLanes(lanes) {
  draw(byId("lanes"), lanes.toSorted((a, b) => Number(needsPerson(b)) - Number(needsPerson(a))).map(laneCard));
}

/** @param {Failures} failures @param {Lane[]} lanes */
export function drawFailures({ total, groups }, lanes) {
  const rows = groups.map((group) =>
    h("li", { "data-key": group.code },
      h("a.line", { href: listHref({ failure: group.code }) }, h("span.code.clip", {}, group.code), h("span.pill.grey", {}, count(group.count))),
      h("p.muted", {}, group.newest.message)));
  draw(byId("failures"),
    h("div.line", {},
      h("h2", {}, "Failures"),
      h(total > 0 ? "span.pill.red" : "span.pill.grey", {}, count(total)),
      lanes.some((lane) => lane.counts.failed > 0) && skipFailedButton()),
    total > 0 ? h("ul", {}, rows) : h("p.muted", {}, "No job has failed or needs recovery."));
}
