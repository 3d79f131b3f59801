// What a passive reader is told of the page, and the Escape key.

/** @typedef {{progress: string, attachment: string, escapable: string}} StatusRules */
/** @typedef {{code_block: string, code_body: string, code_gap: string, citation: string}} MarkupRules The profile's `markdown` table. */

const PREVIEW = 200;

/** @type {TurnRef | undefined} The turn on which this reader saw Stop pressed. With no worker, nobody else notes it. */
let stopSeen;

/** @param {Event} event */
function seeStop({ target }) {
  if (target instanceof Node && matchesOf(site.controls.stop).some((control) => control.contains(target))) stopSeen = lastExchange();
}

/** @param {string} text */
function isProgress(text) {
  return site.status.progress !== '' && new RegExp(site.status.progress, 'iu').test(text.trim());
}

/**
 * An answer's parts, without those that only report progress.
 * @param {Group} group
 */
function substanceOf(group) {
  return replyParts(group, site.thread.answer).filter((body) => !isProgress(body.textContent ?? ''));
}

/**
 * @param {Group} group
 * @param {MarkupRules} markup
 */
function describeAnswer(group, markup) {
  const bodies = substanceOf(group);
  const within = (/** @type {string} */ css) => outermost(bodies.flatMap((body) => all(body, css))).length;
  const text = bodies.map((body) => body.textContent).join('\n').trim();
  return {
    characters: text.length,
    preview: bodies.map(gist).join(' ').trim().slice(0, PREVIEW),
    stopSeen: sameTurn(stopSeen, refOf(group)),
    artifacts: {
      code_blocks: within(['pre', markup.code_block].filter(Boolean).join()),
      links: within('a[href]'),
      images: imagesOf(group, markup).length,
      downloads: replyParts(group, site.artifacts.file).length,
    },
  };
}

/** @param {{markup: MarkupRules, html: boolean}} args */
api.status = ({ markup, html }) => {
  window.addEventListener('click', seeStop, true);
  const exchanges = [...groups()];
  const [last] = exchanges;
  return {
    snapshot: api.snapshot?.({ tail: 2, text: true, draft: true }),
    hidden: document.hidden,
    turns: exchanges.length,
    attachments: all(document, site.status.attachment).filter(visible).map(labelOf),
    voice: matchesOf(site.controls.voice).map(labelOf),
    ...last && describeAnswer(last, markup),
    html: html && last ? substanceOf(last).map((body) => body.outerHTML) : [],
  };
};

api.hidden = () => document.hidden;

function pressEscape() {
  for (const type of ['keydown', 'keyup']) {
    (document.activeElement ?? document.body).dispatchEvent(new KeyboardEvent(type, { key: 'Escape', code: 'Escape', bubbles: true, cancelable: true }));
  }
}

/**
 * Presses Escape if every dialog in view is one that the profile says it closes, and says whether it did.
 * @param {{fence: Fence}} args
 */
api.escape = ({ fence }) => {
  checkFence(fence);
  const safe = all(document, site.status.escapable).filter(visible);
  const others = all(document, site.dialog).filter((dialog) => visible(dialog) && !safe.some((known) => known.contains(dialog)));
  if (safe.length === 0 || others.length > 0) return false;
  pressEscape();
  return true;
};
