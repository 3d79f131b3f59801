// Notes each click on Send in the site's storage, where it outlives a ledger that has lost the round.

/** @typedef {{count: number, job: string, request?: string, round: string, conversation: string, newChat: boolean, baseline?: TurnRef, peers?: string[]}} CommitNote */

const NOTES_KEPT = 200;
/** Older notes of sends are kept in so many pages of NOTES_KEPT, which no look or send has to read. */
const PAGES_KEPT = 25;
const PAGE_PREFIX = 'cbq.earlier.';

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
fenced.noteConversation = ({ fence, round, conversation }) => {
  store(commitsItem(fence), commitsOf(fence).map((note) => (note.round === round ? { ...note, conversation } : note)));
};
