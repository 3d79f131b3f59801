// Searches the page without its older turns, so that a look costs the same however long the thread is.

/** How many children with turns an element needs to count as the thread's list, and the most of them that are recent. */
const LONG = 12;
/** The recent children of the list end with so many that hold a turn. */
const RECENT = 3;

/** @type {Element | undefined} The element that held the turns when they were last all listed. */
let threadList;

/**
 * The list is the element among whose children the latest turns are spread. A short thread has none.
 * @param {Element[]} turns All that are mounted.
 */
function noteThreadList(turns) {
  const latest = turns.slice(-2 * LONG);
  let list = latest.at(-1)?.parentElement;
  while (list && !list.contains(latest[0] ?? null)) list = list.parentElement;
  const holders = new Set(latest.map((turn) => {
    while (turn.parentElement && turn.parentElement !== list) turn = turn.parentElement;
    return turn;
  }));
  threadList = list && holders.size >= LONG ? list : undefined;
}

/** @typedef {{element: Element, deep: boolean, later: boolean}} Part deep takes in what it holds; later means after the older turns. */

/** The last child of the thread's list that is not recent. */
function lastOlder() {
  let child = threadList?.isConnected ? threadList.lastElementChild : null;
  for (let n = 0, holders = 0; child && n < LONG && holders < RECENT; n++, child = child.previousElementSibling) {
    if (child.matches(site.thread.turn) || child.querySelector(site.thread.turn)) holders++;
  }
  return child;
}

/** @returns {Part[] | undefined} The page without its older turns, in document order, unless the thread is short. */
function partsOfPage() {
  const skipped = once(lastOlder, lastOlder);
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

/** Yields, last first, what follows the older turns, and then the latest few of those. */
function* endOfPage() {
  yield* (once(threadList, partsOfPage) ?? []).filter(({ later }) => later).map(({ element }) => element).reverse();
  for (let n = 0, older = once(lastOlder, lastOlder); older && n < LONG; n++, older = older.previousElementSibling) yield older;
}

/**
 * Yields the mounted turns, newest first. It lists the older ones only if they are asked for.
 * @returns {Generator<Element>}
 */
function* turnsNewestFirst() {
  const page = activePage();
  let given = 0;
  for (const part of page.contains(threadList ?? null) ? endOfPage() : []) {
    const turns = allWithSelf(part, site.thread.turn).filter((turn) => page.contains(turn));
    given += turns.length;
    yield* turns.reverse();
  }
  const turns = all(page, site.thread.turn);
  noteThreadList(turns);
  yield* turns.slice(0, turns.length - given).reverse();
}
