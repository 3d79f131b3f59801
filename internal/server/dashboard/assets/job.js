/** @import { Child, JobDetail, Lane, StoredFile } from "./types" */
import { button, enqueue, verbButtons } from "./actions.js";
import { jobPath, root } from "./api.js";
import { toast } from "./dialog.js";
import { byId, draw, h } from "./dom.js";
import { explanation } from "./lanes.js";
import { conversationName, dueAt, jobHref, listHref, localTime, poolOf, size, spaced, statusPill, tones } from "./words.js";

/** What has come of the answer that is being written. */
let live = "";

/** @param {{ keep: number, text: string }} piece */
export function addPiece({ keep, text }) {
  live = live.slice(0, keep) + text;
  const element = document.getElementById("live");
  if (element) element.textContent = live;
}

/** @param {string} name @param {Child[]} content */
const section = (name, ...content) => h("section.card", { "data-key": name, "aria-label": name }, h("h2", {}, name), content);

/** @param {JobDetail} job */
function answerSection(job) {
  const source = job.answer || job.partial_answer;
  if (source) {
    const rendered = h("div.markdown");
    rendered.innerHTML = job.answer_html; // the server's renderer knows no raw HTML and no images
    const copy = async () => {
      await navigator.clipboard.writeText(source);
      toast("Copied.");
    };
    return section(job.answer ? "Answer" : "Unfinished answer", rendered,
      h("details", {}, h("summary", {}, "Markdown source"), h("pre", {}, source), isSecureContext && button("Copy", "clipboard", copy)));
  }
  if (job.result) return section("Result", h("pre", {}, JSON.stringify(job.result, null, 2)));
  const round = job.rounds.at(-1);
  if (round?.state === "accepted" && !round.ended_at) return section("Answer so far", h("p.text.live", { id: "live" }, live));
  return null;
}

/** @param {JobDetail} job @param {string} name @param {StoredFile[]} [files] */
function fileSection(job, name, files) {
  const item = (/** @type {StoredFile} */ file) => {
    const href = `${root}${jobPath(job.id)}/files/${file.sha256}?pass=${job.file_pass}`;
    return h("li", {},
      h("a", { href, target: "_blank" }, file.name), h("span.muted", {}, ` ${size(file.size)}`),
      /\.(png|jpe?g|gif|webp)$/i.test(file.name) && h("img", { src: href, alt: file.name }));
  };
  return files && section(name, h("ul.files", {}, files.map(item)));
}

/** What a round was, by its stage of recovery. */
const stages = ["", "edit: ", "resend: ", "branch: "];

/** @param {JobDetail} job */
function facts(job) {
  const conversation = conversationName(job);
  const rows = {
    Lane: !poolOf(job.lane) && job.lane,
    Pool: job.pool,
    Conversation: conversation && h("a", { href: listHref({ conversation }) }, conversation),
    "Its id": job.alias && job.conversation_id,
    Task: job.action,
    Key: job.key,
    Model: job.model_observed || job.model_requested,
    Proof: job.proof,
    Rounds: job.rounds.length > 0 && job.rounds.map((round) =>
      h("p", {}, `${stages[round.stage ?? 0]}${spaced(round.state)} `, round.code && h("span.code.muted", {}, round.code))),
    Incident: job.incident?.id,
    Recovery: job.incident && spaced(job.incident.state),
    Branch: job.incident?.branch?.child_id,
    Enqueued: localTime(job.created_at),
  };
  return section("Details", h("dl", {}, Object.entries(rows).map(([name, value]) => value && [h("dt.muted", {}, name), h("dd", {}, value)])));
}

/** @param {JobDetail} job */
function timeline(job) {
  const entries = job.journal.map((event) =>
    h("li", {},
      h("p.line", {},
        h("strong", {}, spaced(event.type.replace(/^job_/, ""))),
        h("time.muted", { datetime: event.time, title: event.time }, new Date(event.time).toLocaleTimeString())),
      event.message && h("p.muted", {}, event.message)));
  return section("Timeline", h("ol.timeline", {}, entries));
}

/** Why a pending job does not start, if that is not just its turn. @param {JobDetail} job @param {Lane} [lane] @returns {Child} */
function obstacle(job, lane) {
  if (job.status !== "pending" || !lane) return null;
  const due = dueAt(job);
  if (due) return `It is not sent before ${due}.`;
  const place = poolOf(lane.name) ? "pool" : "lane";
  const hold = lane.active.find((other) => other.code && (!other.aside || conversationName(other) && conversationName(other) === conversationName(job)));
  if (hold) return [`Its ${hold.aside ? "conversation" : "lane"} is held by `, h("a", { href: jobHref(hold) }, `job ${hold.id}`), ` (${hold.code}).`];
  if (lane.paused) return `Its ${place} is paused.`;
  return !lane.worker && `No worker serves its ${place}.`;
}

/** @param {JobDetail} job @param {Lane[]} lanes */
export function drawJob(job, lanes) {
  const conversation = conversationName(job);
  const blocked = obstacle(job, lanes.find((lane) => lane.name === job.lane));
  const earlier = job.amendments?.toReversed().map((amendment) =>
    h("details", {}, h("summary", {}, `Before the amendment of ${localTime(amendment.at)}`), h("pre", {}, amendment.old_prompt)));
  draw(byId("job"),
    h("div.line.heading", { "data-key": job.id },
      h("a", { href: "#/" }, "← All jobs"),
      h("h1", {}, job.id),
      statusPill(job.status),
      h("div.buttons", {}, verbButtons(job), conversation && button("Follow up", conversation, () => enqueue(conversation)))),
    job.code && h(`div.notice.why.${tones[job.status]}`, { "data-key": "why" }, explanation(job)),
    blocked && h("p.notice.amber", {}, blocked),
    h("div.columns", { "data-key": `columns ${job.id}` },
      h("div", {},
        job.prompt && section("Prompt", h("p.text", { tabindex: "0" }, job.prompt), earlier,
          job.sent_prompt && h("details", {}, h("summary", {}, "As recovery sent it"), h("pre", {}, job.sent_prompt))),
        answerSection(job),
        fileSection(job, "Attachments", job.attachments),
        fileSection(job, "Artifacts", job.artifacts),
        fileSection(job, "Evidence", job.evidence)),
      h("div", {}, facts(job), timeline(job))));
}
