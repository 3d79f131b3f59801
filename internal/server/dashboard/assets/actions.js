/** @import { Child, Job, JobDetail, Lane } from "./types" */
import { announceChange, call, jobPath, reason } from "./api.js";
import { openDialog, toast } from "./dialog.js";
import { h } from "./dom.js";
import { jobCount, spaced } from "./words.js";

/** The things that a request is under way for. @type {Set<string>} */
const busy = new Set();

/**
 * A button that acts once. It ignores the second half of a double click, which may land on whatever has
 * taken the first one's place, and every press while a request about its subject is under way.
 * @param {string} label @param {string} subject @param {() => unknown} act
 */
export function button(label, subject, act, primary = false) {
  /** @param {MouseEvent} event */
  const onclick = async (event) => {
    if (event.detail > 1 || busy.has(subject)) return;
    busy.add(subject);
    try {
      await act();
    } catch (error) {
      toast(reason(error), true);
    }
    busy.delete(subject);
    announceChange();
  };
  return h(primary ? "button.primary" : "button", { type: "button", "data-key": `${label} ${subject}`, onclick }, label);
}

/** @param {Job} job @param {string} verb @param {object} [more] */
async function apply(job, verb, more) {
  // Whatever may lead to a send is done only to the job as it was shown.
  const condition = ["cancel", "skip", "park"].includes(verb) ? {} : { updated_at: job.updated_at };
  /** @type {Job} */
  const now = await call(`${jobPath(job.id)}/${verb}`, { ...condition, ...more });
  if (verb === "resolve") toast("Your verdict is recorded.");
  else toast(`Job ${job.id} is ${verb === "amend" ? "amended" : spaced(now.status)}.`);
}

/** @param {Job} job */
function retry(job) {
  if (!job.sent) return apply(job, "retry");
  const warning = h("p", {}, "The app already has this prompt, or may have it. A retry sends it a second time.");
  return openDialog("Send the prompt again?", "Send again", [warning], () => apply(job, "retry"));
}

/** @param {Job} listed */
async function amend(listed) {
  /** @type {JobDetail} */
  const job = await call(jobPath(listed.id));
  const fields = [promptField(job.prompt), h("p.muted", {}, "The job keeps its place in the queue, and its old text.")];
  openDialog("Amend the prompt", "Save", fields, ({ prompt }) => apply(job, "amend", { prompt }));
}

const promptField = (text = "") => h("label", {}, "Prompt", h("textarea", { name: "prompt", rows: "8", required: true, autofocus: true }, text));

/** @param {string} type @param {string} name @param {string} value @param {string} label @param {string} effect */
function choice(type, name, value, label, effect) {
  const input = h("input", { type, name, value, required: type === "radio" });
  return h("label.choice", {}, input, h("span", {}, h("strong", {}, label), h("span.muted", {}, effect)));
}

/** @param {Job} job */
function resolve(job) {
  const fields = [
    h("p", {}, "Look at the conversation in the app, then say what you see."),
    choice("radio", "verdict", "sent", "The prompt is there", "cbq finds it and collects its answer. Nothing is sent."),
    choice("radio", "verdict", "not_sent", "The prompt is not there", "cbq looks once more, and sends it if it agrees."),
    choice("radio", "verdict", "abandon", "Give the job up", "Nothing is sent, and the lane goes on."),
    !job.conversation_id && h("label", {}, "If it is there: the new chat's id or URL (optional)", h("input", { name: "conversation" })),
  ];
  openDialog("Was the prompt sent?", "Resolve", fields, ({ verdict, conversation }) =>
    apply(job, "resolve", { verdict, conversation: verdict === "sent" ? conversation?.trim() : "" }));
}

/** @param {Job} job */
function recover(job) {
  const steps = h("p", {}, "cbq edits the failed prompt in place. If the app fails that too, it sends the prompt again, and last it branches from the answer before.");
  return openDialog("Recover the conversation?", "Recover", [steps], () => apply(job, "recover"));
}

/** @type {Record<string, (job: Job) => unknown>} */
const guided = { retry, amend, resolve, recover };

/** The verbs of the recovery ladder that the job's next command names. @param {Job} job */
function ladderVerbs(job) {
  if (job.next.includes("--in-branch")) return ["retry-in-branch"];
  return job.next.includes("recover auto") && job.kind === "prompt" && !job.incident ? ["recover"] : [];
}

/** A button for each verb that the server offers for the job. @param {Job} job @returns {Child[]} */
export function verbButtons(job, verbs = job.verbs) {
  const doubtful = job.next.includes("resolve");
  const offered = verbs === job.verbs ? [...ladderVerbs(job), ...verbs] : verbs;
  return offered.filter((verb) => verb !== "resolve" || doubtful).map((verb, index) => {
    const label = verb[0].toUpperCase() + verb.slice(1).replaceAll("-", " ");
    const primary = index === 0 && (["resolve", "approve", "unpark", "recover", "retry-in-branch"].includes(verb) || job.status === "failed");
    return button(label, job.id, () => (guided[verb] ? guided[verb](job) : apply(job, verb)), primary && verbs === job.verbs);
  });
}

/** @param {Lane} lane */
export function pauseButton(lane) {
  const path = `/lanes/${encodeURIComponent(lane.name)}/${lane.paused ? "resume" : "pause"}`;
  const made = button(lane.paused ? "Resume" : "Pause", `lane ${lane.name}`, () => call(path, {}), lane.paused);
  made.dataset.key = "pause"; // one button, so that it keeps the focus
  return made;
}

export function skipFailedButton() {
  return button("Skip failed", "all lanes", async () => toast(`Skipped ${jobCount((await call("/skip-failed", {})).skipped.length)}.`));
}

/** @param {string} conversation to follow up in, if any */
export function enqueue(conversation = "") {
  // One key for the form, so that pressing again after a lost reply cannot add a second job.
  const key = `dashboard-${crypto.getRandomValues(new BigUint64Array(1))[0].toString(36)}`;
  /** @param {string} label @param {string} name @param {string} placeholder */
  const field = (label, name, placeholder, value = "") => h("label", {}, label, h("input", { name, placeholder, value, autocomplete: "off" }));
  const fields = [
    promptField(),
    h("div.fields", {},
      field("Conversation", "conversation", "a new one", conversation), field("Alias", "alias", "none"), field("Model", "model", "as it is"),
      field("Lane", "lane", "automatic"), field("Pool", "pool", "none")),
    choice("checkbox", "needs_approval", "yes", "Needs approval", "It is not sent until somebody approves it."),
  ];
  openDialog("New prompt", "Enqueue", fields, async (values) => {
    /** @type {Job} */
    const job = await call("/jobs", { ...values, key, needs_approval: Boolean(values.needs_approval) });
    location.hash = `#${jobPath(job.id)}`;
  });
}
