// Notes what a person does that bears on a round. It goes on while no worker is alive.

const STOPPED_ITEM = 'cbq.stopped';

function listenToPerson() {
  shared.listeners?.abort();
  shared.listeners = new AbortController();
  const options = { capture: true, signal: shared.listeners.signal };

  /** @param {boolean} sends */
  const acted = (sends) => {
    shared.touched = true;
    const { armed } = shared;
    if (!sends || !armed || armed.pastComposer) return;
    armed.submitted = true;
    if (composers().some(({ element }) => draftOf(element).includes(besidePills(element, armed.text)))) noteClick(armed.round);
  };
  window.addEventListener('click', ({ target }) => {
    const hit = (/** @type {Element} */ control) => target instanceof Node && control.contains(target);
    if (matchesOf(site.controls.stop).some(hit)) noteStop(lastExchange(), true);
    acted(shared.armed !== null && sendControls().some((control) => hit(control) && !isComposer(control)));
  }, options);
  window.addEventListener('keydown', ({ key, shiftKey, target }) => {
    const inComposer = composers().some(({ element }) => target instanceof Node && element.contains(target));
    if (key === 'Enter' && !shiftKey) acted(inComposer);
  }, options);
  window.addEventListener('popstate', () => acted(false), options);
}

/** @param {string} round */
function noteClick(round) {
  shared.armed = null;
  shared.clickedRound = round;
  shared.touched = false;
  expectAlarms();
}

/** @returns {string[]} The turns whose answers somebody stopped. Such a turn looks finished. */
function stoppedTurns() {
  return stored(STOPPED_ITEM) ?? [];
}

/** @param {TurnRef} turn */
function stopKey(turn) {
  return turn.messageId || `${location.href} ${turn.turnId} ${turn.digest}`;
}

/**
 * @param {TurnRef | undefined} turn
 * @param {boolean} stopped
 */
function noteStop(turn, stopped) {
  if (!turn) return;
  const others = stoppedTurns().filter((key) => key !== stopKey(turn));
  store(STOPPED_ITEM, stopped ? [...others, stopKey(turn)].slice(-NOTES_KEPT) : others);
}

/** Chats without an address all have the same one, and a new one must not inherit the stops of another. */
function forgetStopsHere() {
  const others = stoppedTurns().filter((key) => !key.startsWith(`${location.href} `));
  if (others.length < stoppedTurns().length) store(STOPPED_ITEM, others);
}

/** @param {{turn: TurnRef}} args */
fenced.forgetStop = ({ turn }) => {
  noteStop(turn, false);
};
