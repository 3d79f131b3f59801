// Looks at the page without trusting the site profile. It only reads.

const TEXT_FIELDS = 'textarea, [contenteditable]:not([contenteditable=false])';

/** @param {string} words */
function showsOutsideFields(words) {
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const { parentElement, textContent } = walker.currentNode;
    if (textContent?.includes(words) && parentElement && visible(parentElement) && !parentElement.closest(TEXT_FIELDS)) return true;
  }
  return false;
}

/** @param {{words: string}} args */
api.survey = ({ words }) => {
  const { turn, user, assistant, answer, finished } = site.thread;
  const turns = all(activePage(), turn);
  // Where the turns are not found, each other part still gets its own verdict.
  const found = (/** @type {string} */ css) => all(activePage(), css).length > 0 || turns.some((element) => element.matches(css));
  const { value: newest } = groups().next();
  return {
    fields: all(document, TEXT_FIELDS).filter(visible).length,
    showsWords: words !== '' && showsOutsideFields(words),
    textLength: document.body.innerText.length,
    unmatched: Object.entries({ turn, user, assistant, answer, finished }).filter(([, css]) => !found(css)).map(([name]) => `page.thread.${name}`),
    codeBlocks: newest ? replyParts(newest, 'pre').length : 0,
    tables: newest ? replyParts(newest, 'table').length : 0,
  };
};
