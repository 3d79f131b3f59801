// Typesets the formulas of a rendered answer, and colours its code. Each library is loaded when an answer first needs it.
import { h } from "./dom.js";

const temml = import.meta.resolve("./lib/temml-0.14.0");
const highlight = import.meta.resolve("./lib/highlight.js-11.13.0");
/** Longer code stays plain. */
const longestColoured = 40_000;

/** @type {any} */
const libraries = globalThis;
/** @type {Map<string, Promise<unknown>>} */
const loading = new Map();

/** It never fails: without its library, a text shows as it was written. @param {string} url */
function load(url) {
  const element = url.endsWith(".css") ? h("link", { rel: "stylesheet", href: url }) : h("script", { src: url });
  if (!loading.has(url)) loading.set(url, new Promise((done) => document.head.append(Object.assign(element, { onload: done, onerror: done }))));
  return loading.get(url);
}

/** Loads what these answers need, so that each is drawn once. @param {string[]} pages their HTML */
export function prepare(pages) {
  const needs = (/** @type {string} */ mark) => pages.some((html) => html.includes(mark));
  return Promise.all([
    ...(needs('<span class="math') ? [`${temml}/temml.min.js`, `${temml}/Temml-Local.css`] : []),
    ...(needs('<code class="language-') ? [`${highlight}/highlight.min.js`] : []),
  ].map(load));
}

/** @param {Element} formula holds its TeX as written, with the marks around it */
function typesetFormula(formula) {
  const written = formula.textContent ?? "";
  const tex = written.replace(/^(?:\\[[(]|\$\$?)([^]*?)(?:\\[\])]|\$\$?)$/, "$1");
  // To TeX a bare % hides the rest of its line, which a model seldom means.
  if (/(?<!\\)%/.test(tex) || (tex === written && !written.startsWith("\\begin"))) return;
  const set = h("span");
  try {
    libraries.temml.render(tex, set, { displayMode: formula.matches(".display"), throwOnError: true, maxSize: [20, 200] });
  } catch {
    return;
  }
  formula.replaceChildren(...set.childNodes);
  formula.classList.add("set");
  formula.setAttribute("title", written);
}

/** @param {Element} answer */
export function typeset(answer) {
  answer.querySelectorAll(".math").forEach(typesetFormula);
  for (const code of answer.querySelectorAll("pre > code")) {
    const [language, text] = [languageOf(code), code.textContent ?? ""];
    if (text.length < longestColoured && libraries.hljs?.getLanguage(language)) {
      code.innerHTML = libraries.hljs.highlight(text, { language, ignoreIllegals: true }).value; // it escapes the text
    }
  }
}

/** @param {Element} code */
export const languageOf = (code) => code.className.replace("language-", "");
