/**
 * What DevTools calls, with `api` as its `this`. Arguments arrive as JSON, so text never becomes code.
 * @this {Record<string, (args: unknown) => unknown>}
 * @param {string} name
 * @param {unknown} args
 */
function dispatch(name, args) {
  return this[name]?.(args);
}
