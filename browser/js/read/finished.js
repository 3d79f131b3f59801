// Finds the mark of a finished answer, which may lie in its turn, around it or beside it.

/**
 * @param {Group} group
 * @param {Element | undefined} answerTurn The last of its turns that holds a part of the answer.
 */
function markedAsFinished(group, answerTurn) {
  const { finished } = site.thread;
  if (!answerTurn) return false;
  // A user's turn has an action bar too, so only one that shares a turn with the answer counts.
  return replyParts(group, finished).some((mark) => answerTurn.contains(mark)) || Boolean(answerTurn.parentElement?.closest(finished))
    || surroundingsOf(answerTurn).some((part) => allWithSelf(part, finished).some((mark) => !mark.closest(site.thread.turn)));
}

/**
 * What belongs to a turn and to no other: the box that it has to itself, and all that follows that as far as the next
 * turn or the composer.
 * @param {Element} turn
 */
function surroundingsOf(turn) {
  const foreign = (/** @type {Element} */ part) =>
    part.matches(site.thread.turn) || part.querySelector(site.thread.turn) !== null || composers().some(({ element }) => part.contains(element));
  for (let box = turn; ; box = box.parentElement) {
    const parts = [box];
    let next = box.nextElementSibling;
    for (; next && !foreign(next); next = next.nextElementSibling) parts.push(next);
    let previous = box.previousElementSibling;
    while (previous && !foreign(previous)) previous = previous.previousElementSibling;
    if (next || previous || !box.parentElement || box.parentElement === activePage()) return parts;
  }
}
