// Finds what stands between cbq and the composer.

/** @typedef {{code: string, what: string, text: string, element?: Element, close?: Control, escape?: boolean}} Blocker */

function findBlocker() {
  return findNamedBlocker() ?? findCover();
}

function namedBlockers() {
  return once(namedBlockers, () => Object.values(site.blockers ?? {}).flatMap(sightingsOf)
    .filter(({ element, text }) => shared.outlived?.get(element) !== text));
}

/**
 * A dialog covers the composer, and so must still be dealt with when its limit is over.
 * @param {Blocker} blocker
 */
function isLimitBanner({ code, element }) {
  return code === 'USAGE_LIMIT' && !(site.dialog && element?.closest(site.dialog));
}

/** From now on the present banners of limits do not count, unless their words change. */
fenced.outliveLimits = () => {
  const outlived = shared.outlived ??= new Map();
  for (const { element, text } of atOneInstant(namedBlockers).filter(isLimitBanner)) outlived.set(element, text);
};

/** @returns {Blocker | undefined} One that must not be closed comes before one that may. */
function findNamedBlocker() {
  const known = namedBlockers().filter((blocker) => !toolOfNotice(blocker));
  return known.find(({ close, escape }) => !close && !escape) ?? known.find(canBeClosed);
}

/**
 * Escape goes to the dialog on top, which may be one that must stay.
 * @param {Blocker} blocker
 */
function canBeClosed({ escape, element }) {
  if (!escape || !element) return true;
  const box = element.getBoundingClientRect();
  const top = document.elementFromPoint(box.left + box.width / 2, box.top + box.height / 2);
  return !all(document, site.dialog).some((dialog) => dialog.contains(top) && !dialog.contains(element) && !element.contains(dialog));
}

/**
 * @param {BlockerKind} kind
 * @returns {Blocker[]}
 */
function sightingsOf({ code, what, css, text, title, close, escape }) {
  if (title) {
    const shown = says(title, document.title) && composers().length === 0;
    return shown ? [{ code, what, text: document.title }] : [];
  }
  return onPage(css)
    .filter((element) => visible(element) && (!text || says(text, gist(element))))
    .map((element) => ({ code, what, text: gist(element), element, close, escape }));
}

/** @returns {Blocker | undefined} Whatever else would take a click meant for the composer or for Send. */
function findCover() {
  const fields = composers().map(({ element }) => element);
  const sends = sendControls();
  const buttons = sends.length > 0 ? sends : matchesOf(site.controls.voice).slice(-1); // which then has Send's place
  const cover = [...fields, ...buttons].map(coverOf).find(Boolean);
  if (!cover) return undefined;
  const dialog = all(document, site.dialog).findLast(visible);
  const what = dialog ? 'a dialog that cbq does not know' : `an overlay (${cover.localName}${cover.id ? `#${cover.id}` : ''})`;
  return { code: 'UI_BLOCKED', what, text: dialog ? gist(dialog) : '' };
}

/**
 * What lies over the middle of the part of a control that is in view.
 * @param {Element} control
 */
function coverOf(control) {
  const form = control.closest('form') ?? control;
  const boxes = [control, form].map((element) => element.getBoundingClientRect());
  const left = Math.max(0, ...boxes.map((box) => box.left));
  const right = Math.min(innerWidth, ...boxes.map((box) => box.right));
  const top = Math.max(0, ...boxes.map((box) => box.top));
  const bottom = Math.min(innerHeight, ...boxes.map((box) => box.bottom));
  if (left >= right || top >= bottom) return undefined;
  const hit = document.elementFromPoint((left + right) / 2, (top + bottom) / 2);
  // A disabled button lets clicks through to its form, and a placeholder may lie over the composer.
  const ours = !hit || (form.contains(hit) && !all(form, site.dialog).some((dialog) => dialog.contains(hit)));
  return ours ? undefined : hit;
}

function checkUnblocked() {
  const blocker = atOneInstant(findBlocker);
  if (blocker) throw new Refusal('CHANGED', `the page shows ${blocker.what}`);
}

/** Closes the present blocker by its Close control, or a menu by Escape, if the profile says so. */
fenced.dismiss = () => {
  const blocker = findBlocker();
  if (blocker?.escape && blocker.element) {
    fireKey(blocker.element, 'Escape');
    return;
  }
  if (!blocker?.close) throw new Refusal('CHANGED', 'the page shows nothing that is safe to close');
  const control = only(`Close control of ${blocker.what}`, matchesOf(blocker.close, blocker.element));
  click(control);
};
