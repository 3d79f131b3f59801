// Puts a look off until the page draws what is about to come. It is then taken before the frame is painted, and no
// looks in between keep the page from its work.

/** The longest that a look is put off, in milliseconds. */
const MOMENT = 50;

/** @type {Record<string, (query: Query) => boolean>} */
const expectations = {
  turn({ since }) {
    const last = lastExchange();
    return last !== undefined && !sameTurn(since, last);
  },
  idle: () => Boolean(shared.stale) || !claimsToWrite(),
};

/**
 * A hidden page draws nothing and has slow timers, so it is not waited for.
 * @param {Query} query
 * @returns {Promise<boolean>} Whether it came during the wait.
 */
async function expected(query) {
  const holds = expectations[query.expect ?? ''];
  if (!holds || document.hidden || atOneInstant(() => holds(query))) return false;
  return new Promise((resolve) => {
    const end = (/** @type {boolean} */ came) => {
      observer.disconnect();
      resolve(came);
    };
    const observer = new MutationObserver(() => atOneInstant(() => holds(query)) && end(true));
    observer.observe(document, EVERY_CHANGE);
    setTimeout(end, MOMENT, false);
  });
}
