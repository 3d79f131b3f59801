// One consistent reading of the page.

/** @typedef {ThreadQuery & {fence?: Fence, disarm?: boolean, draft?: boolean, chats?: boolean, latestCommit?: boolean, lineage?: boolean, coverIfIdle?: boolean, expect?: string}} Query */

const CHATS_READ = 50;

function claimsToWrite() {
  return matchesOf(site.controls.stop).length > 0 || markedAsWriting(turnsNewestFirst().next().value);
}

/** Whether the app offers to continue its newest answer. */
function cutOff() {
  return matchesOf(site.controls.cut_off).some((control) =>
    activePage().contains(control) && (!control.closest(site.thread.turn) || turnsNewestFirst().next().value?.contains(control)));
}

/** @param {Query} query */
api.snapshot = async (query) => {
  const came = onSite() && await expected(query);
  return atOneInstant(() => readPage(query, came));
};

/**
 * @param {Query} query
 * @param {boolean} [came] Whether what it expects has just been drawn.
 */
function readPage(query, came) {
  const where = { url: location.href, title: document.title };
  if (!onSite()) return where;
  const outranked = query.fence ? raiseFence(query.fence) : 0;
  if (outranked !== 0) return { ...where, outranked };
  // From here on no commit of an earlier call can click, so clickedRound is final.
  if (query.disarm) shared.armed = null;
  shared.signalled = false;

  const thread = readThread(query); // first, since it finds the older turns that the rest can pass over
  const fields = composers();
  const draftIsOurs = Boolean(query.draft) && holdsOurDraft(fields[0]);
  const sends = sendControls();
  const busy = generating();
  const underWay = busy || ((came || !query.text) && thread.exchanges.at(-1)?.finished);
  const blocker = query.coverIfIdle && underWay ? findNamedBlocker() : findBlocker();
  return {
    ...where,
    ...thread,
    document: shared.id,
    clickedRound: shared.clickedRound,
    touched: shared.touched,
    composers: fields.length,
    archived: isArchived(),
    draftIsOurs,
    mismatch: query.draft && !draftIsOurs && fields[0] && shared.armed ? describeMismatch(fields[0], shared.armed.text) : '',
    draft: query.draft && !draftIsOurs && fields[0] ? draftOf(fields[0].element) : '',
    sends: sends.length,
    sendEnabled: sends.some(enabled),
    chips: query.draft ? readChips() : [],
    alerts: query.draft ? onPage(site.attachments.alert).map(gist).filter(Boolean) : [],
    tools: query.draft ? toolsOn() : [],
    toolNotices: toolNotices(),
    picker: pickerLabel(),
    editing: turnEditors().length > 0,
    branchedFrom: query.lineage ? branchedFrom() : '',
    utcOffset: new Date().getTimezoneOffset() * -60,
    generating: busy,
    stale: Boolean(shared.stale),
    cutOff: !busy && cutOff(),
    blocker: blocker && { code: blocker.code, what: blocker.what, text: blocker.text, closable: Boolean(blocker.close ?? blocker.escape) },
    chats: query.chats ? onPage(site.chats).slice(0, CHATS_READ).map((link) => /** @type {HTMLAnchorElement} */ (link).href) : [],
    latestCommit: query.fence && query.latestCommit ? commitsOf(query.fence).at(-1) : undefined,
  };
}

/**
 * The page's markup, without the scripts and hidden fields in which a site keeps its credentials, and the part of
 * the window beside the list of chats. That list quotes other conversations, which may have been forgotten.
 */
api.evidence = () => {
  const copy = /** @type {Element} */ (document.body.cloneNode(true));
  for (const element of all(copy, 'script, style, template, noscript, iframe, input[type=hidden], input[type=password], svg > *')) element.remove();
  for (const turn of all(copy, site.thread.turn).slice(0, -6)) turn.remove();
  for (const link of all(copy, site.chats)) {
    const bare = document.createElement('a');
    bare.setAttribute('href', link.getAttribute('href') ?? '');
    link.replaceWith(bare);
  }
  const boxes = all(document, site.chats).filter(visible).map((link) => link.getBoundingClientRect());
  const left = Math.max(0, ...boxes.map((box) => box.right).filter((edge) => edge < innerWidth / 2));
  const right = Math.min(innerWidth, ...boxes.map((box) => box.left).filter((edge) => edge > innerWidth / 2));
  return { html: copy.outerHTML, clip: { x: scrollX + left, y: scrollY, width: right - left, height: innerHeight, scale: 1 } };
};
