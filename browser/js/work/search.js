// Works the dialog that searches the conversations.

/** @type {{rows: Element[], text: string} | undefined} The list from before the query, until it is seen to go. */
let staleList;
/** Whether the page has drawn, and so has had the chance to ask for more rows, since the last scroll. */
let drawnSinceScroll = true;

function searchDialogs() {
  return outermost(all(document, site.search.dialog).filter(visible));
}

function searchDialog() {
  return only('search dialog', searchDialogs());
}

function searchRows() {
  return outermost(all(searchDialog(), site.search.row)).filter(visible);
}

/** @param {Element[]} rows */
function listText(rows) {
  return rows.map((row) => row.textContent).join('\n');
}

/** @param {Element[]} rows */
function searchScroller(rows) {
  const box = scrollerOf(rows.at(-1));
  return box?.contains(document.body) ? undefined : box;
}

/** @param {Element} row */
function readRow(row) {
  const [snippet] = all(row, site.search.snippet);
  const [title = [...row.children].find((child) => child !== snippet) ?? row] = all(row, site.search.title);
  const link = allWithSelf(row, 'a[href]').find((element) => element instanceof HTMLAnchorElement);
  const [url, id] = [link?.href ?? '', (site.search.row_id && row.getAttribute(site.search.row_id)) || ''];
  return { key: url || id || row.textContent, url, id, title: gist(title), snippet: snippet ? gist(snippet) : '' };
}

fenced.openSearch = () => {
  checkUnblocked();
  const outsideThread = (/** @type {Element} */ control) => !control.closest(`form, ${site.thread.turn}`) && !(site.chats && control.matches(site.chats));
  click(only('Search control', matchesOf(site.search.open).filter(outsideThread)));
};

/** @param {{query: string}} args */
fenced.enterSearch = ({ query }) => {
  const input = /** @type {HTMLElement} */ (only('search field', all(searchDialog(), site.search.input).filter(visible)));
  const rows = searchRows();
  staleList = { rows, text: listText(rows) };
  inserters.value?.({ element: input, insert: 'value' }, query);
};

api.readSearch = () => {
  shared.signalled = false;
  if (searchDialogs().length === 0) return { open: false };
  const dialog = searchDialog();
  const rows = searchRows();
  const scroller = searchScroller(rows);
  const loading = all(dialog, site.search.loading).some(visible);
  const empty = rows.length === 0 && matchesOf(site.search.empty, dialog).length > 0;
  if (loading || empty || staleList?.text !== listText(rows) || staleList.rows.some((row) => !row.isConnected)) staleList = undefined;
  return {
    open: true,
    query: all(dialog, site.search.input).find((input) => input instanceof HTMLInputElement)?.value ?? '',
    stale: staleList !== undefined,
    loading,
    empty,
    rows: rows.map(readRow),
    atBottom: !scroller || scroller.scrollHeight - scroller.clientHeight - scroller.scrollTop < 4,
    drawn: drawnSinceScroll,
  };
};

fenced.scrollSearch = () => {
  const scroller = searchScroller(searchRows());
  scroller?.scrollTo({ top: scroller.scrollHeight, behavior: 'instant' });
  // Nothing waits on these frames. A row that has come into view is noticed between the two.
  drawnSinceScroll = false;
  requestAnimationFrame(() => requestAnimationFrame(() => { drawnSinceScroll = true; }));
};

/** @param {{key: string}} args */
fenced.openResult = ({ key }) => {
  if (generating()) throw new Refusal('TAB_BUSY', 'The app began an answer in the tab, so the result was not opened.');
  // Rows with one key lead to one place.
  const row = only('row for that result', searchRows().filter((candidate) => readRow(candidate).key === key).slice(0, 1));
  click(row);
};

fenced.closeSearch = () => {
  if (searchDialogs().length > 0) pressEscape();
};
