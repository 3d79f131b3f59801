// Searches the page without its older turns, so that a look costs the same however long the thread is.

/** How many children of the thread's list count as recent. */
const RECENT = 12;

/** @type {Element | undefined} The element that held the turns when they were last all listed. */
let threadList;

/**
 * The list is the element among whose children the latest turns are spread. A short thread has none.
 * @param {Element[]} turns All that are mounted.
 */
function noteThreadList(turns) {
  const latest = turns.slice(-2 * RECENT);
  let list = latest.at(-1)?.parentElement;
  while (list && !list.contains(latest[0] ?? null)) list = list.parentElement;
  const holders = new Set(latest.map((turn) => {
    while (turn.parentElement && turn.parentElement !== list) turn = turn.parentElement;
    return turn;
  }));
  threadList = list && holders.size >= RECENT ? list : undefined;
}

/**
 * What matches before and after the older turns, in document order, or undefined if the thread is short.
 * @param {string | undefined} css
 */
function aroundOlderTurns(css) {
  if (!css || !threadList?.isConnected) return undefined;
  const skipped = threadList.children[threadList.childElementCount - RECENT - 1];
  if (!skipped) return undefined;

  /** @type {Element[]} */
  const before = [];
  /** @type {Element[]} */
  const after = [];
  for (let at = skipped; at.parentElement; at = at.parentElement) {
    for (let next = at.nextElementSibling; next; next = next.nextElementSibling) after.push(...allWithSelf(next, css));
    for (let previous = at === skipped ? null : at.previousElementSibling; previous; previous = previous.previousElementSibling) {
      before.unshift(...allWithSelf(previous, css));
    }
    if (at.parentElement.matches(css)) before.unshift(at.parentElement);
  }
  return { before, after };
}

/**
 * Every match that lies in no older turn.
 * @param {string | undefined} css
 */
function onPage(css) {
  const found = aroundOlderTurns(css);
  return found ? [...found.before, ...found.after] : all(document, css);
}

/**
 * Yields the mounted turns, newest first. It lists the older ones only if they are asked for.
 * @returns {Generator<Element>}
 */
function* turnsNewestFirst() {
  const page = activePage();
  const recent = page.contains(threadList ?? null) ? aroundOlderTurns(site.thread.turn)?.after.filter((turn) => page.contains(turn)) ?? [] : [];
  yield* [...recent].reverse();
  const turns = all(page, site.thread.turn);
  noteThreadList(turns);
  yield* turns.slice(0, turns.length - recent.length).reverse();
}
