// The fence keeps a worker that has lost its lease from acting on the page. It stands in the document
// and in the site's storage, which outlives a reload and is common to all tabs.

/** @typedef {{ledger: string, lane: string, token: number}} Fence */
/** @typedef {{count: number, job: string, request?: string, round: string, conversation: string, newChat: boolean, baseline?: TurnRef, peers?: string[]}} CommitNote */

const FENCE_ITEM = 'cbq.fence';
const STOPPED_ITEM = 'cbq.stopped';
/** How long, in milliseconds, a worker of another ledger counts as present after its last look. */
const PRESENCE = 10000;
/** How often the stored fence's time is renewed. Chrome saves storage only 60 times an hour, and notes need those. */
const FENCE_RENEWAL = 600000;
const NOTES_KEPT = 200;
/** Older notes of sends are kept in so many pages of NOTES_KEPT, which no look or send has to read. */
const PAGES_KEPT = 25;
const PAGE_PREFIX = 'cbq.earlier.';

/** @param {string} item */
function stored(item) {
  return JSON.parse(localStorage.getItem(item) ?? 'null');
}

/**
 * @param {string} item
 * @param {unknown} value
 */
function store(item, value) {
  localStorage.setItem(item, JSON.stringify(value));
}

/**
 * Raises the fence unless a later one stands, and returns that one's token, -1 for a live worker of
 * another ledger, or 0.
 * @param {Fence} fence
 */
function raiseFence(fence) {
  /** @type {(Fence & {at: number}) | null} */
  const standing = stored(FENCE_ITEM);
  const age = Math.abs(Date.now() - (standing?.at ?? 0));
  const looks = workersLooks();
  if (standing && standing.ledger !== fence.ledger && age < FENCE_RENEWAL + PRESENCE && Date.now() - looks.heardAt < PRESENCE) return -1;
  for (const other of [standing, shared.fence]) {
    if (other?.ledger === fence.ledger && other.token > fence.token) return other.token;
  }
  if (!sameFence(standing, fence) || age > FENCE_RENEWAL) store(FENCE_ITEM, { ...fence, at: Date.now() });
  looks.heardAt = Date.now();
  if (looks.heardAt - looks.toldAt > PRESENCE / 10) {
    looks.toldAt = looks.heardAt;
    looks.channel.postMessage(null);
  }
  if (!sameFence(shared.fence, fence)) {
    shared.fence = fence;
    listenToPerson();
  }
  return 0;
}

/** Hears when the fence's worker looks at any tab. A document that has only just begun to listen assumes that it has. */
function workersLooks() {
  if (!shared.looks) {
    const looks = { channel: new BroadcastChannel(FENCE_ITEM), heardAt: Date.now(), toldAt: 0 };
    looks.channel.onmessage = () => { looks.heardAt = Date.now(); };
    shared.looks = looks;
  }
  return shared.looks;
}

/**
 * @param {Fence | null} standing
 * @param {Fence} fence
 */
function sameFence(standing, fence) {
  return standing?.ledger === fence.ledger && standing.token === fence.token;
}

/**
 * Every action begins with this. A missing fence refuses like a later one.
 * @param {Fence | null} fence
 */
function checkFence(fence) {
  if (!fence || !sameFence(shared.fence, fence) || !sameFence(stored(FENCE_ITEM), fence)) {
    throw new Refusal('CHANGED', 'the page does not carry this worker\'s fence');
  }
}

/** @param {{fence: Fence}} args */
api.leave = ({ fence }) => {
  if (sameFence(stored(FENCE_ITEM), fence)) store(FENCE_ITEM, { ...fence, at: 0 });
};

/** Notes what a person does that bears on a round. It goes on while no worker is alive. */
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
    if (composers().some(({ element }) => draftOf(element).includes(armed.text))) noteClick(armed.round);
  };
  window.addEventListener('click', ({ target }) => {
    const hit = (/** @type {Element} */ control) => target instanceof Node && control.contains(target);
    if (matchesOf(site.controls.stop).some(hit)) noteStop(lastExchange(), true);
    acted(sendControls().some(hit));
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

/** @param {{fence: Fence, turn: TurnRef}} args */
api.forgetStop = ({ fence, turn }) => {
  checkFence(fence);
  noteStop(turn, false);
};

/** @param {Fence} fence */
function commitsItem(fence) {
  return `cbq.commits.${fence.ledger}.${fence.lane}`;
}

/**
 * @param {Fence} fence
 * @returns {CommitNote[]}
 */
function commitsOf(fence) {
  return stored(commitsItem(fence)) ?? [];
}

/**
 * @param {Fence} fence
 * @param {CommitNote} note
 */
function noteCommit(fence, note) {
  let notes = commitsOf(fence);
  delete notes.at(-1)?.peers;
  if (notes.length >= NOTES_KEPT) {
    for (const page of earlierPages().slice(0, 1 - PAGES_KEPT)) localStorage.removeItem(page);
    storeMakingRoom(`${PAGE_PREFIX}${Date.now()} ${note.count} ${commitsItem(fence)}`, notes);
    notes = [];
  }
  storeMakingRoom(commitsItem(fence), [...notes, note]);
}

/** The items that hold older notes, of all lanes, oldest first. */
function earlierPages() {
  return Object.keys(localStorage).filter((item) => item.startsWith(PAGE_PREFIX)).sort();
}

/**
 * The site's own data shares the storage's quota, so the oldest notes give way to the newest.
 * @param {string} item
 * @param {CommitNote[]} notes
 */
function storeMakingRoom(item, notes) {
  try {
    store(item, notes);
  } catch (error) {
    const [oldest] = earlierPages();
    if (!oldest) throw error;
    localStorage.removeItem(oldest);
    storeMakingRoom(item, notes);
  }
}

/** @param {{fence: Fence}} args */
api.commits = ({ fence }) => [...earlierPages().filter((page) => page.endsWith(` ${commitsItem(fence)}`)).flatMap(stored), ...commitsOf(fence)];

/** @param {{fence: Fence, round: string, conversation: string}} args */
api.noteConversation = ({ fence, round, conversation }) => {
  checkFence(fence);
  store(commitsItem(fence), commitsOf(fence).map((note) => (note.round === round ? { ...note, conversation } : note)));
};
