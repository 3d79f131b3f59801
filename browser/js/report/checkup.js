// Holds the site profile against the page, and outlines the page for a bug report. Both only read.

/** @typedef {{part: string, matches: number, error?: string}} Probe */

/**
 * Counts what one part of the profile finds. A faulty selector spoils only its own count.
 * @param {string} part
 * @param {() => unknown[]} find
 * @returns {Probe}
 */
function probe(part, find) {
  try {
    return { part, matches: find().length };
  } catch (error) {
    return { part, matches: 0, error: String(error) };
  }
}

api.checkup = () => {
  const { turn, user, assistant, answer, finished } = site.thread;
  const inTurns = (/** @type {string} */ css) => all(activePage(), turn).flatMap((element) => allWithSelf(element, css));
  return [
    probe('composers', composers),
    ...Object.entries(site.controls).map(([name, control]) =>
      probe(`controls.${name}`, () => {
        const found = matchesOf(control);
        return name === 'send' && found.length > 0 ? sendControls() : found;
      })),
    probe('thread.turn', () => all(activePage(), turn)),
    ...Object.entries({ user, assistant, answer }).map(([name, css]) => probe(`thread.${name}`, () => inTurns(css))),
    probe('thread.finished', () => all(document, finished)),
    ...Object.entries(site.blockers ?? {}).map(([name, kind]) => probe(`blockers.${name}`, () => sightingsOf(kind))),
  ];
};

/** Attributes whose values a site's own code chooses. */
const STRUCTURAL = /^(class|id|role|type|contenteditable|data-(testid|test-id|state|slot|turn)|aria-(expanded|haspopup|hidden|disabled|checked|selected|modal|live))$/;

/** Elements whose inside says nothing about where a control is. */
const OPAQUE = /^(script|style|template|noscript|iframe|svg|math)$/;

/**
 * The words of a value that can stay: names of the kind that code gives, with anything like an id masked.
 * @param {string} value
 */
function structuralWords(value) {
  return value.split(/\s+/)
    .filter((word) => /^[\w:/[\]()%#!@*-]{1,60}$/.test(word) && !/^(language|lang)-/.test(word))
    .map((word) => word.replace(/[0-9a-f]{8}(-?[0-9a-f]{4})*[0-9a-f]*/gi, 'ID'))
    .join(' ');
}

/** Every element, with no text. An attribute keeps its value only if that is structural, or quoted by the profile. */
api.outline = () => {
  const quoted = new Set(JSON.stringify(site).split(/[^\w :-]+/));
  const valueOf = (/** @type {Element} */ element, /** @type {Attr} */ { name, value }) => {
    if (quoted.has(value)) return value;
    const afterItsWords = name === 'id' && element.matches('h1, h2, h3, h4, h5, h6, a, li');
    return STRUCTURAL.test(name) && !afterItsWords ? structuralWords(value) : '';
  };
  /** @type {string[]} */
  const lines = [];
  /** @type {(element: Element, depth: number) => void} */
  const outline = (element, depth) => {
    const { localName } = element;
    const indent = ' '.repeat(depth);
    const attributes = [...element.attributes].map((attribute) => ` ${attribute.name}="${valueOf(element, attribute)}"`);
    const open = `${indent}<${localName}${attributes.join('')}>`;
    const children = OPAQUE.test(localName) ? [] : [...element.children];
    lines.push(children.length > 0 ? open : `${open}</${localName}>`);
    for (const child of children) outline(child, depth + 1);
    if (children.length > 0) lines.push(`${indent}</${localName}>`);
  };
  outline(document.body, 0);
  return `${lines.join('\n')}\n`;
};
