// The forms in which a prompt is written.
/** @import { Job, JobDetail } from "./types" */
import { call, inline, jobPath, Refusal } from "./api.js";
import { Fork, makeForm, openDialog, showForm, toast } from "./dialog.js";
import { h } from "./dom.js";
import { Draft } from "./draft.js";
import { options } from "./options.js";
import { conversationName, jobHref, quoted, spaced } from "./words.js";

const newKey = () => `dashboard-${crypto.getRandomValues(new BigUint64Array(1))[0].toString(36)}`;

/**
 * @param {Draft} draft @param {Parameters<typeof options>[2]} layout
 * @param {{ conversation?: string, label?: string, rows?: number, done: (job?: Job) => void }} use done gets no job if the draft was discarded
 */
function promptForm(draft, layout, { conversation, label, rows, done }) {
  const [files, attach] = draft.filesField();
  const [fields, readOptions] = options(draft, "/jobs", layout);
  const finish = (/** @type {Job | undefined} */ job = undefined) => {
    draft.clear();
    done(job);
  };

  const submit = async () => {
    const { prompt } = draft.values;
    const chosen = { conversation, ...(await readOptions()) };
    const summary = JSON.stringify([chosen, draft.files.map(({ name }) => name)]);
    const { unanswered } = draft;
    /** @type {JobDetail | null} */
    const earlier = unanswered ? await call(`/dashboard/key?${new URLSearchParams({ key: draft.values.key?.trim() || draft.key })}`) : null;
    if (earlier && earlier.prompt === prompt && summary === unanswered) return finish(earlier);
    if (earlier) {
      throw new Fork(`Your earlier press did arrive: ${quoted(earlier.prompt ?? "")} is ${spaced(earlier.status)}. This version has not been queued.`,
        h("a", { href: jobHref(earlier), target: "_blank" }, `Open job ${earlier.id}`), {
          "Replace its text with this": earlier.verbs.includes("amend") && summary === unanswered &&
            (async () => finish(await call(`${jobPath(earlier.id)}/amend`, { prompt: draft.values.prompt }))),
          "Enqueue this as well": () => {
            Object.assign(draft, { key: "", unanswered: "" });
            return submit();
          },
        });
    }
    const attachments = await inline(draft.attachments());
    Object.assign(draft, { key: draft.key || newKey(), unanswered: summary }).save();
    finish(await call("/jobs", { key: draft.key, ...chosen, prompt, attachments }).catch((error) => {
      if (error instanceof Refusal) Object.assign(draft, { unanswered }).save();
      throw error;
    }));
  };

  const discard = draft.values.prompt && h("button.quiet", { type: "button", onclick: () => finish() }, "Discard draft");
  const form = makeForm("Enqueue", [draft.promptField(label, "", rows), files, fields], submit, discard);
  form.ondrop = (event) => {
    if (!event.dataTransfer?.files.length) return;
    event.preventDefault();
    attach(event.dataTransfer.files);
  };
  return form;
}

/** Opens the draft of a new prompt. A text that came too late to amend its job goes before it, since no other form has it. */
export function newPrompt() {
  const draft = Draft.called(Draft.called("too late").values.prompt ? "too late" : "new");
  const layout = { first: ["conversation", "alias", "model", "tool", "fields", "not_before", "needs_approval"], without: ["prompt"], more: "More options" };
  showForm("New prompt", promptForm(draft, layout, { done: (job) => (job ? (location.hash = jobHref(job)) : newPrompt()) }));
}

/** Fills an element with the box for a conversation's next prompt. @param {HTMLElement} holder @param {string} key @param {string} conversation its alias or id */
export function nextPrompt(holder, key, conversation) {
  const layout = { first: [], without: ["prompt", "conversation", "alias", "lane", "pool", "project"], more: "Options" };
  const done = (/** @type {Job | undefined} */ job) => {
    if (job) toast(`Queued ${quoted(job.prompt ?? "")}.`);
    nextPrompt(holder, key, conversation);
    holder.querySelector("textarea")?.focus();
  };
  holder.replaceChildren(promptForm(Draft.called(`after ${key}`), layout, { conversation, label: "Next prompt", rows: 3, done }));
}

/** @param {Job} listed */
export async function amend(listed) {
  /** @type {JobDetail} */
  let job = await call(jobPath(listed.id));
  const draft = Draft.called(`amend ${job.id}`);

  const moveToNewPrompt = async () => {
    const moved = Draft.called("too late");
    moved.clear();
    moved.values = { prompt: draft.values.prompt ?? job.prompt, conversation: conversationName(job) };
    moved.save();
    draft.clear();
    newPrompt();
  };
  /** @param {string} prompt */
  const save = async (prompt) => {
    const seen = job;
    job = await call(`${jobPath(job.id)}/amend`, { prompt, updated_at: job.updated_at }).catch(async (error) => {
      if (!(error instanceof Refusal)) throw error;
      job = await call(jobPath(job.id));
      if (job.prompt === prompt) return job; // an earlier press arrived, though its reply did not
      if (job.updated_at === seen.updated_at) throw error;
      const open = job.verbs.includes("amend");
      throw new Fork(`The job has changed, and is now ${spaced(job.status)}. Your text is not saved. ${open ? "Press Save to save it anyway." : "It is too late to amend the job."}`,
        job.prompt !== seen.prompt && h("details", {}, h("summary", {}, "Its text now"), h("pre", {}, job.prompt)),
        { "Use my text in a new prompt": !open && moveToNewPrompt });
    });
    draft.clear();
    toast(`Amended ${quoted(prompt)}.`);
  };
  const fields = [draft.promptField("Prompt", job.prompt), h("p.muted", {}, "The job keeps its place in the queue, and its old text.")];
  openDialog("Amend the prompt", "Save", fields, ({ prompt }) => save(prompt));
}
