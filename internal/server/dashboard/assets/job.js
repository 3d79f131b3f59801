/** @import { JobDetail, PageMaker, StoredFile } from "./types" */
import { verbButtons } from "./actions.js";
import { answer, answerSoFar, beingAnswered, copyButton, fileHref, isPicture } from "./answer.js";
import { call, jobPath } from "./api.js";
import { h } from "./dom.js";
import { prepare } from "./typeset.js";
import { explanation, mustActPill, readWaits, waitsFor } from "./why.js";
import { conversationName, heading, href, jobHref, jobsHome, localTime, poolOf, quoted, section, size, spaced, statusPill, title, tones } from "./words.js";

/** @param {string} summary @param {string} text */
const folded = (summary, text) => h("details", { "data-key": summary }, h("summary", {}, summary), h("pre", {}, text));

/** @param {JobDetail} job */
function answerSection(job) {
  if (job.result) return section("Result", h("pre", {}, JSON.stringify(job.result, null, 2)));
  const source = job.answer || job.partial_answer || "";
  const whole = source || job.status === "done";
  const name = job.status === "done" ? "Answer" : source ? "Unfinished answer" : "Answer so far";
  return (whole || beingAnswered(job)) && h("section.card", { "data-key": "answer", "aria-label": name },
    h("div.line.bar", {}, h("h2", {}, name), source && copyButton(source, "the answer")),
    job.note && h("p.notice.grey", {}, job.note),
    whole ? answer(source, job.answer_html, job, job.file_pass) : answerSoFar(job),
    source && folded("Markdown source", source));
}

/** @param {JobDetail} job @param {string} name @param {StoredFile[]} [files] */
function fileSection(job, name, files) {
  const item = (/** @type {StoredFile} */ file) => {
    const href = fileHref(job, job.file_pass, file);
    return h("li", {},
      h("a", { href, target: "_blank" }, file.name), h("span.muted", {}, ` ${size(file.size)}`),
      name !== "Artifacts" && isPicture(file) && h("span.picture", {}, h("img", { src: href, alt: `The picture in ${file.name}` })));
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
    Conversation: conversation && h("a", { href: href("conversations", conversation) }, conversation),
    "Its id": job.alias && job.conversation_id,
    Batch: job.batch && h("a", { href: href("batches", job.batch) }, job.batch),
    Needs: job.needs?.slice(0, 20).map((id) => h("p", {}, h("a", { href: jobHref({ id }) }, id))),
    Task: job.action,
    Key: job.key,
    Model: job.model_observed || job.model_requested,
    Tool: job.tool,
    Proof: job.proof,
    Rounds: job.rounds.length > 0 && job.rounds.map((round) =>
      h("p", {}, `${round.repair ? "repair: " : stages[round.stage ?? 0]}${spaced(round.state)} `, round.code && h("span.code.muted", {}, round.code))),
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

/** @param {JobDetail} job */
function view(job) {
  const earlier = job.amendments?.toReversed().map((amendment) => folded(`Before the amendment of ${new Date(amendment.at).toLocaleString()}`, amendment.old_prompt));
  return [
    heading(h("a.back", { href: jobsHome.href }, "← All jobs"), `Job ${job.id}`, [statusPill(job.status), mustActPill(job)],
      job.kind === "prompt" && h("a.button", { href: href("conversations", conversationName(job) || job.id) }, "Conversation"), verbButtons(job)),
    job.code && h(`div.notice.why.${tones[job.status]}`, { "data-key": "why" }, explanation(job)),
    job.wait && h("p.notice.grey", { "data-key": "wait" }, waitsFor(job)),
    h("div.columns", {},
      h("div.stack", {},
        job.prompt && section("Prompt", h("p.text.long", { tabindex: "0" }, job.prompt), earlier, job.sent_prompt && folded("As it was sent", job.sent_prompt)),
        answerSection(job),
        fileSection(job, "Attachments", job.attachments),
        fileSection(job, "Artifacts", job.artifacts),
        fileSection(job, "Evidence", job.evidence)),
      h("div.stack", {}, facts(job), timeline(job))),
  ];
}

/** @type {PageMaker} */
export function jobPage(id) {
  /** @type {JobDetail} */
  let job;
  return {
    async load() {
      const read = await call(jobPath(id));
      await Promise.all([readWaits([read]), prepare([read.answer_html])]);
      job = read;
    },
    view: () => view(job),
    title: () => quoted(title(job)),
    streamed: () => (job.status === "done" ? "" : id),
  };
}
