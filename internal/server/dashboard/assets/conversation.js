/** @import { Child, Conversation, ConversationDetail, Job, PageMaker, Turn } from "./types" */
import { button, verbButtons } from "./actions.js";
import { answer, answerSoFar, beingAnswered, copyButton } from "./answer.js";
import { call, download } from "./api.js";
import { nextPrompt } from "./compose.js";
import { h, sealed } from "./dom.js";
import { prepare } from "./typeset.js";
import { explanation, mustActPill, readWaits, waitsFor } from "./why.js";
import { ago, count, heading, href, jobHref, listHref, pager, plural, statusPill, title, tones } from "./words.js";

/** How many of its unfinished jobs a conversation's page shows. */
const queuedShown = 20;

/** @param {Conversation} conversation */
const nameOf = ({ alias, title, id }) => alias || title || id || "A new conversation";

/** @param {Record<string, string | boolean>} attributes @param {string} prompt @param {Child} bar @param {Child[]} content */
const exchange = (attributes, prompt, bar, ...content) =>
  h("li.turn", attributes, h("p.asked.text.long", { tabindex: 0 }, prompt), h("div.card.stack", {}, h("div.line.bar", {}, bar), content));

/** @param {Turn} turn @param {number} index */
function finishedTurn(turn, index) {
  const { job } = turn;
  const label = `Turn ${index + 1}`;
  const bar = [
    h("h2.muted", {}, job ? h("a", { href: jobHref(job) }, label) : label, job?.model_observed && ` · ${job.model_observed}`),
    turn.answer && copyButton(turn.answer, `the answer of turn ${index + 1}`),
  ];
  const flaws = [
    turn.forgotten && "This turn's text has been forgotten.", turn.gap_before && "Turns may be missing before this one.",
    turn.partial && "This is not the whole answer.", turn.error && `The app showed: ${turn.error}`,
  ].filter(Boolean);
  return exchange({ "data-key": job?.id ?? label }, turn.prompt, bar, flaws.length > 0 && h("p.notice.amber", {}, flaws.join(" ")), answer(turn.answer, turn.answer_html, job, turn.file_pass));
}

/** @param {Job} job */
function comingTurn(job) {
  const bar = [h("a.line", { href: jobHref(job) }, statusPill(job.status), mustActPill(job)), h("div.buttons", {}, verbButtons(job))];
  return exchange({ "data-key": job.id, "data-row": true }, title(job), bar,
    job.code && h(`div.notice.why.${tones[job.status]}`, {}, explanation(job)),
    job.wait && h("p.muted", {}, waitsFor(job)),
    beingAnswered(job) && answerSoFar(job));
}

/** @type {PageMaker} */
export function conversationPage(name) {
  const path = `/conversations/${encodeURIComponent(name)}`;
  /** @type {ConversationDetail} */
  let shown;
  /** @param {string} label @param {string} format */
  const exportButton = (label, format) => button(label, "export", () => download(`${path}/export?format=${format}`));
  return {
    async load() {
      /** @type {ConversationDetail} */
      let read = await call(`${path}?offset=${shown?.transcript.length ?? 0}`);
      // Earlier turns are read again only when the conversation has changed, or their files' passes are getting old.
      if (shown && read.updated_at === shown.updated_at && read.turns === shown.turns && Date.now() - shown.readAt < 1800_000) {
        read = { ...read, transcript: shown.transcript, readAt: shown.readAt };
      } else {
        read = { ...(shown ? await call(path) : read), readAt: Date.now() };
      }
      await Promise.all([readWaits(read.queued.slice(0, queuedShown)), prepare(read.transcript.map((turn) => turn.answer_html))]);
      shown = read;
    },
    view() {
      const { key, transcript, queued } = shown;
      const target = shown.alias || shown.id;
      return h("div.thread.stack", {},
        heading(h("a.back", { href: "#/conversations" }, "← Conversations"), nameOf(shown), h("span.muted", {}, plural(shown.turns, "turn")),
          target && button("Follow up", "box", () => document.querySelector(".next textarea")?.closest("label")?.click()),
          exportButton("Export Markdown", "markdown"), exportButton("JSON", "json")),
        h("ol.turns", {}, transcript.map(finishedTurn), queued.slice(0, queuedShown).map(comingTurn)),
        queued.length > queuedShown && h("a", { href: listHref({ conversation: target }) }, "More prompts are queued after these"),
        target && !shown.abandoned
          ? sealed("div.next.card", `${key} ${target}`, (holder) => nextPrompt(holder, key, target))
          : h("p.notice.grey", {}, shown.abandoned ? "This conversation never came to exist: its first job ended unsent." : "A follow-up can be written once the app has given this conversation its id."));
    },
    title: () => nameOf(shown),
    streamed: () => shown.queued[0]?.id ?? "",
  };
}

/** @type {PageMaker} */
export function conversationsPage(_, query) {
  /** @type {{ conversations: Conversation[], total: number }} */
  let page;
  /** @param {Conversation} conversation */
  const row = (conversation) => h("tr", { "data-key": conversation.key, "data-row": true },
    h("td.prompt", {},
      h("a.clip", { href: href("conversations", conversation.key) }, conversation.alias || conversation.title || conversation.opening || nameOf(conversation)),
      (conversation.alias || conversation.title) && h("span.note.muted.clip", {}, conversation.opening)),
    h("td.turn-count.muted", {}, plural(conversation.turns, "turn")),
    h("td.lane-name.muted", {}, h("span.clip", {}, conversation.lane)),
    h("td.age.muted", {}, ago(conversation.updated_at)));
  const heads = { prompt: "Conversation", "turn-count": "Length", "lane-name": "Lane", age: "Changed" };
  return {
    async load() {
      /** @type {typeof page} */
      const read = await call(`/conversations?${query}`);
      const described = await call(`/dashboard/waits?ids=${read.conversations.map((conversation) => conversation.first_job)}`);
      for (const conversation of read.conversations) conversation.opening = described[conversation.first_job]?.excerpt;
      page = read;
    },
    view: () => [
      heading(null, "Conversations", h("span.muted", {}, count(page.total))),
      h("div.card.list", {},
        h("table", {}, h("thead", {}, h("tr", {}, Object.entries(heads).map(([name, label]) => h(`th.${name}`, {}, label)))), h("tbody", {}, page.conversations.map(row))),
        page.total === 0 && h("p.empty.muted", {}, "No conversations yet. Each new prompt starts one."),
        pager("#/conversations", query, page.total, "conversation")),
    ],
    title: () => "Conversations",
  };
}
