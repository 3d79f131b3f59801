// Finds an answer's images and downloads, and reads code of which the page draws only a part at a time.

/** An image within the text that is smaller than this, in pixels, is an icon. */
const ICON = 64;

/** @param {TurnRef} turn */
function groupOf(turn) {
  const group = findGroup(turn);
  if (!group) throw new Refusal('CHANGED', 'the turn has left the page');
  return group;
}

/**
 * The generated images, then those within the text. A page may draw one picture in several layers.
 * @param {Group} group
 */
function imagesOf(group) {
  const pictures = (/** @type {Element[]} */ elements) => elements.filter((element) => element instanceof HTMLImageElement);
  const inline = pictures(substanceOf(group).flatMap((body) => all(body, 'img')))
    .filter((image) => image.naturalWidth >= ICON && !(markup.citation && image.closest(markup.citation)));
  const images = [...pictures(replyParts(group, site.artifacts.image)), ...inline];
  return images.filter((image, i) => images.findIndex((other) => other === image || (image.src && other.src === image.src)) === i);
}

/** @param {{turn: TurnRef}} args */
api.artifacts = ({ turn }) => {
  shared.signalled = false;
  const group = groupOf(turn);
  return {
    images: imagesOf(group).map((image) => ({ label: image.alt, url: image.currentSrc, loaded: image.complete && image.src !== '' })),
    downloads: replyParts(group, site.artifacts.file).map(gist),
    html: substanceOf(group).map((body) => {
      const copy = /** @type {Element} */ (body.cloneNode(true));
      for (const gap of all(copy, markup.code_gap)) gap.remove();
      return copy.outerHTML;
    }),
  };
};

/**
 * Has the page load the images that it would leave until they are in view.
 * @param {{turn: TurnRef}} args
 */
fenced.loadImages = ({ turn }) => {
  for (const image of imagesOf(groupOf(turn))) image.loading = 'eager';
};

/** @param {{turn: TurnRef, index: number}} args */
fenced.download = ({ turn, index }) => {
  checkUnblocked();
  const file = only('such download', replyParts(groupOf(turn), site.artifacts.file).slice(index, index + 1));
  const control = file.matches('a, button') ? file : only('Download control', matchesOf(site.artifacts.download, file));
  click(control);
};

/** @typedef {{lines: Node[], last?: Element, done: boolean}} Unrolled */

/** @type {Map<Element, Unrolled>} What has been read of each code block. */
const unrolled = new Map();
/** @type {Map<Element, number>} Where each element stood before cbq scrolled it. */
const scrolledFrom = new Map();

/** @param {Element} element */
function bringToTop(element) {
  /** @type {[Element, number][]} */
  const around = [];
  for (let parent = element.parentElement; parent; parent = parent.parentElement) around.push([parent, parent.scrollTop]);
  element.scrollIntoView({ block: 'start', inline: 'nearest', behavior: 'instant' });
  for (const [parent, top] of around.filter(([candidate, before]) => candidate.scrollTop !== before)) {
    if (!scrolledFrom.has(parent)) scrolledFrom.set(parent, top);
    parent.dispatchEvent(new Event('scroll')); // the browser's own event waits for a frame
  }
}

/**
 * Reads on from the last line that was read, for as long as scrolling draws more. Lines are joined by
 * their elements, since neither their text nor their place says which they are.
 * @param {Element} code
 * @param {string} gap
 */
function readOn(code, gap) {
  const known = unrolled.get(code);
  const state = known?.done || known?.last?.parentElement === code ? known : { lines: [], done: false };
  unrolled.set(code, state);
  for (let stalled = false; !state.done;) {
    const read = state.lines.length;
    let next = state.last ? state.last.nextElementSibling : code.firstElementChild;
    for (; next && !next.matches(gap); next = next.nextElementSibling) {
      state.lines.push(next.cloneNode(true));
      state.last = next;
    }
    state.done = !next;
    if (!next || (stalled && state.lines.length === read)) break;
    stalled = state.lines.length === read;
    bringToTop(state.last ?? next);
    if (state.last && state.last.parentElement !== code) break;
  }
  return state;
}

/**
 * Scrolls on through an answer's code, and once all of it has been seen gives the answer's markup with every line.
 * @param {{turn: TurnRef}} args
 */
fenced.unroll = ({ turn }) => {
  shared.signalled = false;
  const bodies = substanceOf(groupOf(turn));
  const partial = (/** @type {Element} */ code) => all(code, markup.code_gap).length > 0;
  if (!bodies.flatMap((body) => all(body, markup.code_body)).filter(partial).every((code) => readOn(code, markup.code_gap).done)) return null;
  return bodies.map((body) => {
    const copy = /** @type {Element} */ (body.cloneNode(true));
    const copies = all(copy, markup.code_body);
    all(body, markup.code_body).forEach((code, i) => {
      const state = unrolled.get(code);
      if (state?.done) copies[i]?.replaceChildren(...state.lines);
    });
    return copy.outerHTML;
  });
};

/** Puts back what unroll scrolled, and forgets what it read. */
api.rollBack = () => {
  for (const [element, top] of scrolledFrom) element.scrollTop = top;
  scrolledFrom.clear();
  unrolled.clear();
};
