// Reads a thread of which the page mounts, loads or unfolds only a part at a time.

/** @typedef {{turn: TurnRef, signature: string}} Anchor The oldest exchange that has been read. */

/** Whether the page has yet to hear of the latest scroll. It hears in the frame in which it redraws. */
let scrollPending = false;

/** A second click would fold a prompt again. @type {WeakSet<Element>} */
const unfolded = new WeakSet();

function threadScroller() {
  return scrollerOf(activePage().querySelector(site.thread.turn)) ?? document.documentElement;
}

/**
 * Turn ids are renumbered as older turns load, so without a message id it is prompt and answer that count.
 * @param {Group[]} listed
 * @param {Anchor} anchor
 */
function anchorAmong(listed, { turn, signature }) {
  const alike = listed.filter((group) => group.user && (turn.messageId
    ? sameTurn(refOf(group), turn)
    : refOf(group).digest === turn.digest && readExchange(group, {}, group === listed[0]).signature === signature));
  return alike.length === 1 ? alike[0] : alike.find((group) => sameTurn(refOf(group), turn));
}

/**
 * Reads the mounted exchanges that come, with no gap, before the anchor, or without one those at the end.
 * @param {{fence: Fence, anchor?: Anchor, full: boolean}} args
 */
fenced.readEarlier = ({ fence, anchor, full }) => {
  raiseFence(fence);
  shared.signalled = false;
  const listed = [...groups()];
  const known = anchor && anchorAmong(listed, anchor);
  const earlier = anchor && !known ? [] : listed.slice(known ? listed.indexOf(known) + 1 : 0);
  const hollow = earlier.findIndex((group) => !group.user);
  const fresh = scrollPending ? [] : earlier.slice(0, hollow < 0 ? undefined : hollow).reverse();
  const exchanges = fresh.map((group) => readExchange(group, { text: true, html: full }, group === listed[0]));
  for (const toggle of full ? fresh.flatMap(({ user }) => (user ? all(user, site.thread.folded) : [])) : []) {
    if (!unfolded.has(toggle) && toggle instanceof HTMLElement) toggle.click();
    unfolded.add(toggle);
  }
  const box = threadScroller();
  return {
    url: location.href,
    document: shared.id,
    exchanges,
    anchored: Boolean(known),
    mounted: known ? [] : listed.filter((group) => group.user).map(refOf),
    more: hollow >= 0 || all(box.parentElement ?? box, site.thread.loading).some((sign) => visible(sign) && !sign.closest(site.thread.turn)),
    scrolls: box.scrollHeight > box.clientHeight,
    scrollPending,
  };
};

/**
 * Scrolls up until the anchor starts in the middle of the view, or without one by a number of screens.
 * @param {{anchor?: Anchor, screens: number}} args
 * @returns {boolean} whether the thread moved
 */
fenced.scrollThread = ({ anchor, screens }) => {
  const box = threadScroller();
  const from = box.scrollTop;
  const middle = Math.max(0, box.getBoundingClientRect().top) + box.clientHeight / 2;
  const start = anchor && anchorAmong([...groups()], anchor)?.turns[0]?.getBoundingClientRect().top;
  box.scrollBy({ top: start === undefined ? screens * box.clientHeight : Math.min(0, start - middle), behavior: 'instant' });
  // Rounding leaves a pixel of play at either end.
  if (Math.abs(box.scrollTop - from) < 2) return false;
  scrollPending = true;
  document.addEventListener('scroll', () => {
    scrollPending = false;
    tellOfChange();
  }, { capture: true, once: true });
  return true;
};
