// Shows an answer: while it is written, and then with its sources, pictures and data.
/** @import { Child, Job, StoredFile } from "./types" */
import { jobPath, root } from "./api.js";
import { toast } from "./dialog.js";
import { h, sealed, setText } from "./dom.js";
import { steadily } from "./steady.js";
import { languageOf, typeset } from "./typeset.js";

/** @param {string} text @param {string} what */
export function copyButton(text, what) {
  const onclick = async () => {
    if (isSecureContext) return navigator.clipboard.writeText(text).then(() => toast(`Copied ${what}.`), () => toast("The browser did not let the page copy.", true));
    // A page that is served over a network without TLS has only this way.
    addEventListener("copy", (event) => (event.clipboardData?.setData("text/plain", text), event.preventDefault()), { once: true });
    if (document.execCommand("copy")) toast(`Copied ${what}.`);
  };
  return h("button.quiet.copy", { type: "button", "aria-label": `Copy ${what}`, onclick }, "Copy");
}

/** @param {string} html from the server's renderer, which knows no raw HTML and no images */
const markdown = (html) => sealed("div.markdown", html, (answer) => {
  answer.innerHTML = html;
  typeset(answer);
  for (const code of answer.querySelectorAll("pre > code")) {
    const bar = h("div.line.bar", {}, h("span.muted", {}, languageOf(code)), copyButton(code.textContent?.replace(/\n$/, "") ?? "", "the code"));
    const [pre, block] = [/** @type {HTMLElement} */ (code.parentElement), h("div.listing", {}, bar)];
    pre.replaceWith(block);
    block.append(pre);
  }
  for (const wide of answer.querySelectorAll("pre, table, .display")) wide.setAttribute("tabindex", "0"); // for keys to scroll it
  for (const box of answer.querySelectorAll("input")) box.ariaLabel = box.checked ? "Done" : "To do";
});

/** What has come of the answer that is being written. */
const live = { job: "", text: "" };

addEventListener("cbq:text", (event) => {
  const { job, keep, text } = /** @type {CustomEvent} */ (event).detail;
  Object.assign(live, { job, text: (job === live.job ? live.text.slice(0, keep) : "") + text });
  const shown = document.querySelector(`#live[data-job="${CSS.escape(job)}"]`);
  if (shown) steadily(() => setText(/** @type {Text} */ (shown.firstChild ?? shown.appendChild(new Text())), live.text));
});

/** @param {Job} job */
export const beingAnswered = ({ rounds }) => rounds.at(-1)?.state === "accepted" && !rounds.at(-1)?.ended_at;

/** @param {string} job @param {string} text */
const plain = (job, text, writing = true) => h(`p.text.live${writing ? ".writing" : ""}`, { id: "live", "data-job": job }, text);

/** @param {Job} job */
export const answerSoFar = (job) => plain(job.id, live.job === job.id ? live.text : "");

/** @param {Job} job @param {string} pass @param {StoredFile} file */
export const fileHref = (job, pass, file) => `${root}${jobPath(job.id)}/files/${file.sha256}?pass=${pass}`;

/** @param {StoredFile} file */
export const isPicture = (file) => /\.(png|jpe?g|gif|webp)$/i.test(file.name);

/** A value of structured data. @param {unknown} value */
export const cellText = (value) => (typeof value === "string" ? value : JSON.stringify(value) ?? "");

/** @param {unknown} value @returns {value is Record<string, unknown>} */
export const isRecord = (value) => typeof value === "object" && value !== null && !Array.isArray(value) && !("rawJSON" in value);

/** @param {unknown} data */
function structured(data) {
  const json = JSON.stringify(data, null, 2);
  return h("div.data", {},
    h("div.line.bar", {}, h("h3", {}, "Data"), copyButton(json, "the data")),
    isRecord(data) ? h("dl", {}, Object.entries(data).map(([name, value]) => [h("dt.muted", {}, name), h("dd", {}, cellText(value))])) : h("pre", {}, json));
}

/** @param {{ title: string, url: string }} source */
function sourceItem({ title, url }) {
  const host = /^https?:\/\//i.test(url) && URL.canParse(url) && new URL(url).host;
  return h("li", {}, host ? h("a", { href: url, target: "_blank", rel: "noopener noreferrer" }, title || url) : title, h("span.muted", {}, ` ${host || url}`));
}

/**
 * A whole answer.
 * @param {string} source its Markdown @param {string} html @param {Job} [job] @param {string} pass to the job's files
 * @returns {Child}
 */
export function answer(source, html, job, pass = "") {
  const selected = getSelection();
  const beingCopied = job && !selected?.isCollapsed && selected?.anchorNode?.parentElement?.closest("#live")?.getAttribute("data-job") === job.id;
  return [
    beingCopied ? plain(job.id, source, false) : markdown(html),
    job?.artifacts?.filter(isPicture).map((file) =>
      h("a.picture", { href: fileHref(job, pass, file), target: "_blank" }, h("img", { src: fileHref(job, pass, file), alt: file.name }))),
    job?.data !== undefined && structured(job.data),
    job?.sources && h("div.sources", {}, h("h3", {}, "Sources"), h("ol", {}, job.sources.map(sourceItem))),
  ];
}
