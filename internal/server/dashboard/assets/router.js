// Shows the page that the address names, keeps it fresh, and remembers a person's place in it.
/** @import { Page, PageMaker, Place } from "./types" */
import { oneAtATime, reason, Refusal } from "./api.js";
import { byId, draw, h } from "./dom.js";
import { alarm, health, listen } from "./health.js";
import { letGo, steadily } from "./steady.js";
import { jobsHome } from "./words.js";

/** @typedef {{ path: string, page: Page, refresh: () => unknown, loaded: boolean, problem: string, place?: Place }} Visit */

/** The latest addresses, oldest first. @type {Map<string, Visit>} */
const visits = new Map();
const visitsKept = 12;

/** @type {Visit} */
let current;
/** The visit that is drawn. @type {Visit | undefined} */
let shown;
/** What had the focus when the address changed. @type {Element | null} */
let setOutFrom = null;

/** @param {string} address @param {Record<string, PageMaker>} pages @returns {Visit} */
function visit(address, pages) {
  const [path, query] = address.slice(1).split("?");
  const [, section = "", name] = path.split("/");
  const page = (pages[name ? `${section}/*` : section] ?? pages[""])(new URLSearchParams(`name=${name}`).get("name") ?? "", new URLSearchParams(query));
  const made = { path: path || "/", page, loaded: false, problem: "", refresh: oneAtATime(load) };
  async function load() {
    if (made !== current) return;
    try {
      if (await page.load()) made.refresh();
      [made.loaded, made.problem] = [true, ""];
    } catch (error) {
      made.problem = health.trouble ? "" : reason(error);
      made.loaded &&= !(error instanceof Refusal && made.problem); // it has been forgotten
    }
    if (made === current) render();
  }
  return made;
}

function render() {
  const { page, path, problem } = current;
  const ready = current.loaded && Boolean(health.lanes);
  document.title = [alarm(), ready && page.title(), "cbq"].filter(Boolean).join(" · ");
  listen((ready && page.streamed?.()) || "");
  if (!ready && !problem && shown?.path === path) return; // a new filter leaves the old list until its own is here
  const content = h("div.page", { "data-key": path, "data-ready": ready },
    problem && h("p.notice.red", { role: "alert", "data-key": "problem" }, problem),
    ready && page.view());
  if (shown === current) {
    steadily((row) => draw(byId("page"), content, row));
    return;
  }
  const arrived = shown?.path !== path;
  letGo();
  draw(byId("page"), content);
  shown = ready || problem ? current : undefined;
  if (shown && (arrived || !byId("page").contains(document.activeElement))) takePlace(current.place);
}

/** @returns {Place} */
function place() {
  const focused = document.activeElement?.closest("#page a[href]");
  const attribute = (/** @type {Element | null | undefined} */ element, /** @type {string} */ name) => `[${name}="${CSS.escape(element?.getAttribute(name) ?? "")}"]`;
  return {
    scroll: scrollY,
    focus: focused ? `${attribute(focused.parentElement?.closest("[data-key]"), "data-key")} ${attribute(focused, "href")}` : "",
    top: focused?.getBoundingClientRect().top ?? 0,
  };
}

/** @param {Place} [at] */
function takePlace(at) {
  const link = at?.focus ? byId("page").querySelector(at.focus) : null;
  scrollTo(0, at?.scroll ?? 0);
  if (at && link) scrollBy(0, link.getBoundingClientRect().top - at.top);
  const target = /** @type {HTMLElement | null} */ (link ?? (visits.size > 1 ? byId("page").querySelector("h1") : null));
  // Whoever has moved on through the header while the page was read stays there.
  if (document.activeElement === setOutFrom || !document.activeElement?.closest("header")) target?.focus({ preventScroll: true });
}

/** @param {Record<string, PageMaker>} pages by the first part of their path, with "/*" if a name follows */
export function route(pages) {
  const go = () => {
    const address = location.hash || "#/";
    if (shown) shown.place = place();
    setOutFrom = document.activeElement;
    current = visits.get(address) ?? visit(address, pages);
    visits.delete(address);
    visits.set(address, current);
    if (visits.size > visitsKept) visits.delete([...visits.keys()][0]);
    if (current.path === "/") jobsHome.href = address;
    for (const link of byId("sections").querySelectorAll("a")) {
      link.ariaCurrent = (current.path.slice(1) || "job").startsWith(link.dataset.for ?? "") ? "page" : null;
    }
    current.refresh();
    render();
  };
  history.scrollRestoration = "manual";
  addEventListener("hashchange", go);
  addEventListener("cbq:health", render);
  for (const news of ["cbq:change", "cbq:stale"]) addEventListener(news, () => current.refresh());
  go();
}
