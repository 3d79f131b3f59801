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

/** @typedef {{element: Element, deep: boolean, later: boolean}} Part deep takes in what it holds; later means after the older turns. */

/** @returns {Part[] | undefined} The page without its older turns, in document order, unless the thread is short. */
function partsOfPage() {
  let skipped = threadList?.isConnected ? threadList.lastElementChild : null;
  for (let n = 0; skipped && n < RECENT; n++) skipped = skipped.previousElementSibling;
  if (!skipped) return undefined;
  /** @type {Part[]} */
  const parts = [];
  for (let at = skipped; at.parentElement; at = at.parentElement) {
    for (let next = at.nextElementSibling; next; next = next.nextElementSibling) parts.push({ element: next, deep: true, later: true });
    for (let previous = at === skipped ? null : at.previousElementSibling; previous; previous = previous.previousElementSibling) {
      parts.unshift({ element: previous, deep: true, later: false });
    }
    parts.unshift({ element: at.parentElement, deep: false, later: false });
  }
  return parts;
}

/**
 * @param {Part[]} parts
 * @param {string} css
 */
function inParts(parts, css) {
  const found = [];
  for (const { element, deep } of parts) {
    if (element.matches(css)) found.push(element);
    if (deep && element.firstElementChild) found.push(...element.querySelectorAll(css));
  }
  return found;
}

/**
 * Every match that lies in no older turn.
 * @param {string} css
 */
function onPage(css) {
  return once(css, () => {
    const parts = css ? once(threadList, partsOfPage) : undefined;
    return parts ? inParts(parts, css) : all(document, css);
  });
}

/**
 * Yields the mounted turns, newest first. It lists the older ones only if they are asked for.
 * @returns {Generator<Element>}
 */
function* turnsNewestFirst() {
  const page = activePage();
  const parts = page.contains(threadList ?? null) ? once(threadList, partsOfPage) ?? [] : [];
  let recent = 0;
  for (const part of parts.filter(({ later }) => later).reverse()) {
    const turns = inParts([part], site.thread.turn).filter((turn) => page.contains(turn));
    recent += turns.length;
    yield* turns.reverse();
  }
  const turns = all(page, site.thread.turn);
  noteThreadList(turns);
  yield* turns.slice(0, turns.length - recent).reverse();
}
