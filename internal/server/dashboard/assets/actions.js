/** @import { Child, Job, Lane } from "./types" */
import { announceChange, call, jobPath, reason } from "./api.js";
import { amend } from "./compose.js";
import { openDialog, toast } from "./dialog.js";
import { h } from "./dom.js";
import { meantForAnother } from "./steady.js";
import { capital, plural, quoted, title } from "./words.js";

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
    if (meantForAnother(event, subject)) {
      toast("The page moved as you pressed, so nothing was done.", true);
      return;
    }
    busy.add(subject);
    const pressed = /** @type {HTMLElement} */ (event.currentTarget);
    pressed.ariaBusy = "true";
    try {
      await act();
    } catch (error) {
      toast(reason(error), true);
    }
    pressed.ariaBusy = null;
    busy.delete(subject);
    announceChange();
  };
  return h(primary ? "button.primary" : "button", { type: "button", "data-key": `${label} ${subject}`, "data-subject": subject, onclick }, label);
}

/** What has been done, by its verb. @type {Record<string, string>} */
const outcomes = {
  "approve": "Approved", "cancel": "Cancelled", "park": "Parked", "unpark": "Unparked", "skip": "Skipped", "retry": "Retrying",
  "retry-in-branch": "Retrying in its branch", "recover": "Recovering", "resolve": "Recorded your verdict on",
};

/** @param {Job} job @param {string} verb @param {object} [more] */
async function apply(job, verb, more) {
  // Whatever may lead to a send is done only to the job as it was shown.
  const condition = ["cancel", "skip", "park"].includes(verb) ? {} : { updated_at: job.updated_at };
  await call(`${jobPath(job.id)}/${verb}`, { ...condition, ...more }).catch((error) => {
    throw new Error(`${capital(verb)} ${quoted(title(job))}: ${reason(error)}`);
  });
  toast(`${outcomes[verb]} ${quoted(title(job))}.`);
}

/** Names the job that a dialog is about. @param {Job} job */
const about = (job) => h("p.muted", {}, quoted(title(job)));

/** @param {Job} job */
function retry(job) {
  if (!job.sent) return apply(job, "retry");
  const warning = h("p", {}, "The app already has this prompt, or may have it. A retry sends it a second time.");
  return openDialog("Send the prompt again?", "Send again", [about(job), warning], () => apply(job, "retry"));
}

/** @param {string} value @param {string} label @param {string} effect */
function verdict(value, label, effect) {
  const input = h("input", { type: "radio", name: "verdict", value, required: true });
  return h("label.choice", {}, input, h("span", {}, h("strong", {}, label), h("span.muted", {}, effect)));
}

/** @param {Job} job */
function resolve(job) {
  const fields = [
    about(job),
    h("p", {}, "Look at the conversation in the app, then say what you see."),
    verdict("sent", "The prompt is there", "cbq finds it and collects its answer. Nothing is sent."),
    verdict("not_sent", "The prompt is not there", "cbq looks once more, and sends it if it agrees."),
    verdict("abandon", "Give the job up", "Nothing is sent, and the lane goes on."),
    !job.conversation_id && h("label", {}, "If it is there: the new chat's id or URL (optional)", h("input", { name: "conversation" })),
  ];
  openDialog("Was the prompt sent?", "Resolve", fields, ({ verdict, conversation }) =>
    apply(job, "resolve", { verdict, conversation: verdict === "sent" ? conversation?.trim() : "" }));
}

/** @param {Job} job */
function recover(job) {
  const steps = h("p", {}, "cbq edits the failed prompt in place. If the app fails that too, it sends the prompt again, and last it branches from the answer before.");
  return openDialog("Recover the conversation?", "Recover", [about(job), steps], () => apply(job, "recover"));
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
    const primary = index === 0 && (["resolve", "approve", "unpark", "recover", "retry-in-branch"].includes(verb) || job.status === "failed");
    return button(capital(verb), job.id, () => (guided[verb] ? guided[verb](job) : apply(job, verb)), primary && verbs === job.verbs);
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
  return button("Skip failed", "all lanes", async () => toast(`Skipped ${plural((await call("/skip-failed", {})).skipped.length, "job")}.`));
}
