// What a passive reader is told of the page, and the Escape key.

const PREVIEW = 200;

/** @type {TurnRef | undefined} The turn on which this reader saw Stop pressed. With no worker, nobody else notes it. */
let stopSeen;

/** @param {Event} event */
function seeStop({ target }) {
  if (target instanceof Node && matchesOf(site.controls.stop).some((control) => control.contains(target))) stopSeen = lastExchange();
}

/**
 * An answer's parts, without those that only report progress.
 * @param {Group} group
 */
function substanceOf(group) {
  return replyParts(group, site.thread.answer).filter((body) => !says(site.status.progress, (body.textContent ?? '').trim()));
}

/** @param {Group} group */
function describeAnswer(group) {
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
      images: imagesOf(group).length,
      downloads: replyParts(group, site.artifacts.file).length,
    },
  };
}

/** @param {{html: boolean}} args */
api.status = ({ html }) => {
  window.addEventListener('click', seeStop, true);
  const exchanges = [...groups()];
  const [last] = exchanges;
  return {
    snapshot: atOneInstant(() => readPage({ tail: 2, text: true, draft: true })),
    hidden: document.hidden,
    turns: exchanges.length,
    attachments: all(document, site.status.attachment).filter(visible).map(labelOf),
    voice: matchesOf(site.controls.voice).map(labelOf),
    ...last && describeAnswer(last),
    html: html && last ? substanceOf(last).map((body) => body.outerHTML) : [],
  };
};

api.hidden = () => document.hidden;

/** Presses Escape if every dialog in view is one that the profile says it closes, and says whether it did. */
fenced.escape = () => {
  const safe = all(document, site.status.escapable).filter(visible);
  const others = all(document, site.dialog).filter((dialog) => visible(dialog) && !safe.some((known) => known.contains(dialog)));
  if (safe.length === 0 || others.length > 0) return false;
  pressEscape();
  return true;
};
