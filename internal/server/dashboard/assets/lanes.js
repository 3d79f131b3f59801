/** @import { Child, Failures, Job, Lane } from "./types" */
import { pauseButton, skipFailedButton, verbButtons } from "./actions.js";
import { h } from "./dom.js";
import { explanation, mustActPill } from "./why.js";
import { count, jobHref, listHref, plural, poolOf, spaced, statusPill, title, tones } from "./words.js";

/** @param {Lane} lane @returns {[string, string]} its state, and the colour of that */
function stateOf(lane) {
  if (lane.active.some((job) => tones[job.status] === "red" && !job.aside)) return ["held", "red"];
  if (!lane.worker) return ["no worker", "amber"];
  if (!lane.browser) return ["no browser", "amber"];
  if (!lane.paused && lane.active.some((job) => job.status === "waiting" && !job.aside)) return ["waiting", "amber"];
  if (lane.counts.needs_recovery + lane.counts.failed > 0) return ["conversation held", "red"];
  if (lane.paused) return ["paused", "violet"];
  if (lane.due) return ["working", "blue"];
  return lane.counts.waiting > 0 ? ["waiting", "amber"] : ["idle", "green"];
}

/** @param {Job} job */
function activeJob(job) {
  return h(`div.notice.active.${tones[job.status]}`, { "data-key": job.id, "data-row": true },
    h("div.why", {},
      h("p.line", {}, statusPill(job.status), mustActPill(job), h("a.clip", { href: jobHref(job) }, title(job))),
      job.code && explanation(job)),
    h("div.buttons", {}, verbButtons(job)));
}

/** Who serves a lane or, if that falls short, the cure. @param {Lane} lane @returns {Child} */
function served(lane) {
  if (poolOf(lane.name)) return lane.members ? `Shared by ${lane.members.join(", ")}` : ["No lane draws from it. Run ", h("code", {}, `cbq worker --pool ${poolOf(lane.name)}`)];
  if (!lane.worker) return ["Its worker has stopped or is hung. Run ", h("code", {}, lane.name === "default" ? "cbq worker" : `cbq worker --lane ${lane.name}`)];
  return lane.browser ? "Worker up, browser connected" : ["Its browser does not answer. Open it with ", h("code", {}, "cbq browser")];
}

/** @param {Lane} lane */
function laneCard(lane) {
  const [state, tone] = stateOf(lane);
  const counts = Object.keys(tones).filter((status) => lane.counts[status] > 0).map((status) =>
    h("a", { href: listHref({ lane: lane.name, status }), "data-key": status }, h("strong", {}, count(lane.counts[status])), ` ${spaced(status)}`));
  const pool = poolOf(lane.name);
  const others = Object.values(lane.holds).reduce((sum, n) => sum + n, 0) - lane.active.filter((job) => job.code).length;
  return h("div.card.lane", { "data-key": lane.name },
    h("div.line.wrap", {},
      h("h2", {}, h("span.muted", {}, pool ? "Pool " : "Lane "), pool ?? lane.name),
      h(`span.pill.${tone}`, {}, state),
      lane.paused && state !== "paused" && h("span.pill.violet", {}, "paused"),
      h("span.served.muted", { title: lane.worker }, served(lane)),
      pauseButton(lane)),
    h("p.counts", {}, counts.length > 0 ? counts : h("span.muted", {}, "No jobs")),
    lane.active.map(activeJob),
    // The card keeps its height between two jobs.
    state === "working" && !pool && lane.active.length === 0 && h("div.notice.active.grey", { "data-key": "between" }, h("p.why.muted", {}, "No job is running at this moment.")),
    others > 0 && h("a", { href: listHref({ lane: lane.name, status: "needs_recovery,failed,waiting" }) }, `${plural(others, "more job")} on hold`));
}

/** Those that need a person come first. @param {Lane[]} lanes */
export const laneCards = (lanes) =>
  h("section.stack", { "aria-label": "Lanes" }, lanes.toSorted((a, b) => Math.sign(b.must_act) - Math.sign(a.must_act)).map(laneCard));

/** @param {Failures} failures @param {Lane[]} lanes */
export function failuresCard({ groups }, lanes) {
  const counted = groups.map((group) => ({ ...group, open: Math.min(group.count, lanes.reduce((sum, lane) => sum + (lane.holds[group.code] ?? 0), 0)) }));
  const open = counted.reduce((sum, group) => sum + group.open, 0);
  const rows = counted.toSorted((a, b) => b.open - a.open).map((group) =>
    h("li", { "data-key": group.code },
      h("a.code.clip", { href: listHref({ failure: group.code }) }, group.code),
      h("p.line", {},
        group.open > 0 && h("span.pill.red", {}, `${count(group.open)} open`),
        group.count > group.open && h("span.pill.grey", {}, `${count(group.count - group.open)} dealt with`)),
      h("p.message.muted", {}, group.newest.message)));
  return h("section.card", { id: "failures", "data-key": "failures", "aria-label": "Failures" },
    h("div.line.bar", {},
      h("h2", {}, "Failures ", h(open > 0 ? "span.pill.red" : "span.pill.grey", {}, count(open))),
      lanes.some((lane) => lane.counts.failed > 0) && skipFailedButton()),
    rows.length > 0 ? h("ul", {}, rows) : h("p.muted", {}, "No job has failed or needs recovery."));
}
