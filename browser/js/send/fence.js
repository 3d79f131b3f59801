// The fence keeps a worker that has lost its lease from acting on the page. It stands in the document
// and in the site's storage, which outlives a reload and is common to all tabs.

/** @typedef {{ledger: string, lane: string, token: number}} Fence */

const FENCE_ITEM = 'cbq.fence';
/** How long, in milliseconds, a worker of another ledger counts as present after its last look. */
const PRESENCE = 10000;
/** How often the stored fence's time is renewed. Chrome saves storage only 60 times an hour, and notes need those. */
const FENCE_RENEWAL = 600000;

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
 * A missing fence refuses like a later one.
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
