// The form that starts a batch from a file.
/** @import { Started } from "./types" */
import { call, inline, oneAtATime, reason, Refusal } from "./api.js";
import { makeForm, showForm, toast } from "./dialog.js";
import { draw, h } from "./dom.js";
import { Draft } from "./draft.js";
import { options } from "./options.js";
import { href, plural } from "./words.js";

const promptsShown = 5;

/** @param {Started} plan */
function previewOf(plan) {
  const effects = [
    `${plural(plan.queued, "prompt")} will be queued in batch “${plan.name}”.`,
    plan.existing > 0 && `It has ${plural(plan.existing, "row")} already, not to be sent again.`,
    plan.dropped > 0 && `${plural(plan.dropped, "earlier row")} will leave its results, ${plan.unsent} of them unsent.`,
  ];
  return [
    h("p", {}, h("strong", {}, effects[0]), " ", effects.slice(1).filter(Boolean).join(" ")),
    plan.notes.map((note) => h("p.muted", {}, `Note: ${note}`)),
    h("ol.stack", { tabindex: 0, "aria-label": "The first prompts" }, plan.preview?.slice(0, promptsShown).map((row) => h("li.text", {}, row.prompt))),
  ];
}

/** @param {File} file */
export function newBatch(file) {
  const [draft, rowDraft] = [Draft.called(`batch ${file.name}`), Draft.called(`rows ${file.name}`)];
  const [settings, readSettings] = options(draft, "/batches", { first: ["name", "limit", "template"], without: ["dry_run"], more: "More about the file" });
  const [defaults, readDefaults] = options(rowDraft, "/jobs", { first: ["model", "tool", "fields"], without: ["prompt", "key", "alias"], more: "More for every row" });
  const preview = h("div.preview.stack", { "aria-live": "polite" }, h("p.muted", {}, "Reading the file…"));
  const read = async () => ({ ...(await readSettings()), options: await readDefaults() });
  /** @param {object} chosen @returns {Promise<Started>} */
  const send = async (chosen) => call("/batches", { ...chosen, file: (await inline([file]))[0] });

  /** The settings whose prompts are in view. */
  let previewed = "";
  const look = oneAtATime(async () => {
    try {
      const chosen = await read();
      draw(preview, previewOf(await send({ ...chosen, dry_run: true })));
      previewed = JSON.stringify(chosen);
    } catch (error) {
      previewed = "";
      draw(preview, h("p.notice.amber", {}, reason(error)));
    }
  });
  const form = makeForm("Start the batch", [settings, defaults, preview], async () => {
    const chosen = await read();
    if (JSON.stringify(chosen) !== previewed) {
      look();
      throw new Refusal("Nothing is queued before its prompts have been shown. Look at them, then press again.");
    }
    const started = await send(chosen);
    draft.clear();
    rowDraft.clear();
    toast(`Queued ${plural(started.queued, "prompt")} from ${file.name}.`);
    location.hash = href("batches", started.name);
  });
  let typing = 0;
  form.oninput = () => {
    clearTimeout(typing);
    typing = setTimeout(look, 300);
  };
  showForm(`New batch from ${file.name}`, form);
  look();
}
