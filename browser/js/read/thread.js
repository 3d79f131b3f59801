// Reads the thread as exchanges: a user's turn with whatever answers it.

/** @typedef {{messageId: string, turnId: string, digest: string}} TurnRef */
/** @typedef {{turns: Element[], user: Element | undefined, chain: string}} Group */

/** @typedef {{since?: TurnRef, tail?: number, text?: boolean, html?: boolean}} ThreadQuery */

/**
 * Yields the mounted exchanges, newest first, touching no more of the thread than is asked for.
 * @returns {Generator<Group>}
 */
function* groups() {
  const rules = site.thread;
  const chains = rules.whole ? chainsOf(all(activePage(), rules.turn)) : undefined;
  /** @type {Element[]} */
  let pending = [];
  for (const turn of turnsNewestFirst()) {
    if (turn.parentElement?.closest(rules.turn)) continue;
    pending.unshift(turn);
    const [user] = allWithSelf(turn, rules.user);
    if (user || (rules.user_turn && turn.matches(rules.user_turn))) {
      yield { turns: pending, user, chain: chains?.get(turn) ?? '' };
      pending = [];
    }
  }
}

/**
 * Where a site gives no ids but mounts the whole thread, all the prompts up to a turn identify it.
 * @param {Element[]} turns
 */
function chainsOf(turns) {
  /** @type {Map<Element, string>} */
  const chains = new Map();
  let chain = '';
  for (const turn of turns) {
    const [user] = allWithSelf(turn, site.thread.user);
    if (user) chains.set(turn, chain = fingerprint(chain + promptOf(user)));
  }
  return chains;
}

/** @param {Element} user */
function promptOf(user) {
  const parts = outermost(all(user, site.thread.prompt));
  return (parts.length > 0 ? parts : [user]).map((part) => {
    if (all(part, site.thread.prompt_noise).length === 0) return part.textContent;
    const copy = /** @type {Element} */ (part.cloneNode(true));
    for (const noise of all(copy, site.thread.prompt_noise)) noise.remove();
    return copy.textContent;
  }).join('\n');
}

/** @param {Element[]} units */
function messageIdsOf(units) {
  const ids = units.flatMap((unit) => (site.thread.message_ids ?? []).flatMap((name) =>
    allWithSelf(unit, `[${CSS.escape(name)}]`).flatMap((element) => element.getAttribute(name)?.split(' ') ?? [])));
  return [...new Set(ids)].filter(Boolean);
}

/**
 * @param {Group} group
 * @returns {TurnRef}
 */
function refOf({ turns: [turn], user, chain }) {
  const attribute = (/** @type {string} */ name) => (name && turn?.getAttribute(name)) || '';
  return {
    messageId: attribute(site.thread.turn_message_id) || (user && messageIdsOf([user])[0]) || '',
    turnId: chain || attribute(site.thread.turn_id),
    digest: user ? fingerprint(promptOf(user)) : '',
  };
}

/**
 * Message ids decide where both turns have one. Turn ids may be renumbered, so they need the text too.
 * @param {TurnRef | undefined} a
 * @param {TurnRef} b
 */
function sameTurn(a, b) {
  if (a?.messageId && b.messageId) return a.messageId === b.messageId;
  return a?.turnId === b.turnId && a.digest === b.digest && b.digest !== '';
}

/** @param {TurnRef} turn */
function findGroup(turn) {
  for (const group of groups()) {
    if (sameTurn(refOf(group), turn)) return group;
  }
  return undefined;
}

function lastExchange() {
  const { value: group } = groups().next();
  return group ? refOf(group) : undefined;
}

/**
 * The parts of an exchange that match and lie outside the user's own message.
 * @param {Group} group
 * @param {string} css
 */
function replyParts({ turns, user }, css) {
  return outermost(turns.flatMap((turn) => allWithSelf(turn, css)).filter((element) => !user?.contains(element)));
}

/**
 * Whether a turn holds, or lies within, the mark of an app that is at work.
 * @param {Element | undefined} turn
 */
function markedAsWriting(turn) {
  const { writing } = site.thread;
  return Boolean(writing && (turn?.closest(writing) ?? turn?.querySelector(writing)));
}

/**
 * The errors that the app draws outside its turns, after the newest.
 * @param {Group} group The newest.
 */
function errorsAfter({ turns }) {
  return onPage(site.thread.error_after).filter((error) => turns.at(-1)?.compareDocumentPosition(error) === Node.DOCUMENT_POSITION_FOLLOWING);
}

const SHORT = 600;

/**
 * The words that stand where an answer would.
 * @param {Group} group
 */
function noticeOf({ turns, user }) {
  const skipped = (/** @type {Node} */ node) =>
    node === user || (node instanceof Element && site.thread.prompt_noise !== '' && node.matches(site.thread.prompt_noise));
  let text = '';
  for (const turn of turns.filter((candidate) => candidate !== user)) {
    const walker = document.createTreeWalker(turn, NodeFilter.SHOW_ALL, (node) => (skipped(node) ? NodeFilter.FILTER_REJECT : NodeFilter.FILTER_ACCEPT));
    while (text.length <= SHORT && walker.nextNode()) text += walker.currentNode instanceof Text ? walker.currentNode.data : '';
  }
  return text.length <= SHORT ? text.trim() : '';
}

/**
 * @param {Group} group
 * @param {ThreadQuery} query
 * @param {boolean} newest
 */
function readExchange(group, query, newest) {
  const rules = site.thread;
  const turn = refOf(group);
  const units = replyParts(group, rules.assistant);
  const bodies = replyParts(group, rules.answer);
  const answerTurn = group.turns.findLast((candidate) => units.some((unit) => candidate.contains(unit)));
  const finished = markedAsFinished(group, answerTurn)
    && replyParts(group, rules.unfinished).length === 0 && !(newest && markedAsWriting(group.turns.at(-1)));
  const failed = !rules.error_control || replyParts(group, rules.error_control).length > 0;
  const [error] = [...failed ? replyParts(group, rules.error) : [], ...newest ? errorsAfter(group) : []];
  const alarm = alarmOf(group, bodies, newest);
  const shown = finished || error ? bodies.map((body) => body.textContent).join('\n') : '';
  return {
    turn,
    hollow: !group.user,
    prompt: query.text && group.user ? promptOf(group.user) : '',
    drawn: rules.prompt_markdown,
    folded: group.user ? all(group.user, rules.folded).length > 0 : false,
    pasted: query.text && group.user ? all(group.user, '[aria-label]').some((tile) => says(site.attachments.pasted, labelOf(tile))) : false,
    answerIds: messageIdsOf(units),
    conversationId: rules.conversation_id
      ? replyParts(group, `[${CSS.escape(rules.conversation_id)}]`).at(-1)?.getAttribute(rules.conversation_id) ?? ''
      : '',
    finished,
    signature: fingerprint(shown),
    length: shown.length || bodies.reduce((sum, body) => sum + (body.textContent ?? '').length, 0),
    short: bodies.length === 0 ? noticeOf(group) : shown.length <= SHORT ? shown.trim() : '',
    error: error ? errorText(error) : alarm?.instead ? alarm.words : '',
    alarm,
    stopped: stoppedTurns().includes(stopKey(turn)),
    html: query.html ? bodies.map((body) => body.outerHTML) : [],
  };
}

/**
 * The app's words for a failure, without the label of the control that follows them.
 * @param {Element} error
 */
function errorText(error) {
  const [text, label] = [error, all(error, site.thread.error_control)[0]].map((element) => (element ? gist(element) : ''));
  return (label && text.endsWith(label) ? text.slice(0, -label.length).trim() : text) || 'an error';
}

/**
 * Reads back from the newest exchange as far as `since`, or else `tail` of them; 0 stands for all.
 * @param {ThreadQuery} query
 */
function readThread(query) {
  const exchanges = [];
  let whole = true;
  let reached = false;
  for (const group of groups()) {
    if (reached || (!query.since && query.tail && exchanges.length === query.tail)) {
      whole = false;
      break;
    }
    reached = query.since !== undefined && sameTurn(refOf(group), query.since);
    exchanges.push(readExchange(group, query, exchanges.length === 0));
  }
  return { exchanges: exchanges.reverse(), whole };
}
