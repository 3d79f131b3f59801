export const root = "/api/v1";

/** What session.js keeps. */
export const session = () => localStorage.getItem("cbq.session") ?? "";

/** The worker's own no: nothing was changed. */
export class Refusal extends Error {}

/** It is aborted, with the cause, for as long as the worker cannot serve. */
let contact = new AbortController();

/** Ends every request, and fails later ones at once. An empty cause lets them through again. @param {string} cause */
export function cutOff(cause) {
  if (cause) contact.abort(cause);
  else if (contact.signal.aborted) contact = new AbortController();
}

/**
 * Calls the API: a GET, or a POST if there is a body. It throws the server's own sentence.
 * @param {string} path @param {object} [body]
 */
async function request(path, body, signal = contact.signal) {
  if (signal.aborted) throw new Refusal(`That did not work, and nothing was done. ${signal.reason}.`);
  const headers = { "Cbq-Session": session(), "Content-Type": "application/json" };
  const response = await fetch(root + path, { method: body ? "POST" : "GET", headers, body: JSON.stringify(body), signal }).catch(() => {
    throw new Error(body ? "No answer came, so this may or may not have been done." : "That did not work: no answer came.");
  });
  if (response.ok) return response;
  if (response.status === 401) dispatchEvent(new CustomEvent("cbq:refused", { detail: headers["Cbq-Session"] }));
  const { error } = await response.json().catch(() => ({ error: `The reply was ${response.status} ${response.statusText}.` }));
  if (response.status < 500) throw new Refusal(error);
  throw new Error(body && response.status !== 504 ? `This may or may not have been done: ${error}` : error);
}

/** Keeps the digits of a whole number that is too long for a script, as in an answer's data. @type {(key: string, value: unknown, context?: any) => unknown} */
const exact = (_, value, context) =>
  typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER && context ? /** @type {any} */ (JSON).rawJSON(context.source) : value;

/** @param {string} path @param {object} [body] @param {AbortSignal} [signal] @returns {Promise<any>} */
export async function call(path, body, signal) {
  const text = await (await request(path, body, signal)).text();
  return JSON.parse(text, /[:,[]-?\d{16}/.test(text) ? exact : undefined);
}

/** Saves what a route gives. A link could not send the session. @param {string} path */
export async function download(path) {
  const response = await request(path);
  const [, encoded, plain] = /filename(?:\*=utf-8''(.*)|="?([^"]*))/.exec(response.headers.get("Content-Disposition") ?? "") ?? [];
  const href = URL.createObjectURL(await response.blob());
  Object.assign(document.createElement("a"), { href, download: plain ?? decodeURIComponent(encoded) }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** What fits into one request, as base64. */
const mostBytes = 11 << 20;

/** Files as a body has them. @param {File[]} files */
export function inline(files) {
  if (files.reduce((sum, file) => sum + file.size, 0) > mostBytes) {
    throw new Refusal(`This page sends at most ${mostBytes >> 20} MiB of files at once. For more, use cbq enqueue.`);
  }
  return Promise.all(files.map((file) => new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve({ name: file.name, content: String(reader.result).replace(/^.*,|^data:$/, "") });
    reader.onerror = () => reject(new Refusal(`${file.name} cannot be read, or has changed. Choose it again.`));
    reader.readAsDataURL(file);
  })));
}

/** @param {string} id */
export const jobPath = (id) => `/jobs/${encodeURIComponent(id)}`;

/** @param {unknown} error */
export const reason = (error) => (error instanceof Error ? error.message : String(error));

/** Has the page read everything again. */
export const announceChange = () => dispatchEvent(new Event("cbq:change"));

/**
 * Returns what runs work, or has it run once more if it is under way. So an old reply never overwrites a newer one.
 * @param {() => Promise<unknown>} work
 */
export function oneAtATime(work) {
  let running = false;
  let wanted = false;
  return async () => {
    wanted = true;
    if (running) return;
    try {
      for (running = true; wanted; ) {
        wanted = false;
        await work();
      }
    } finally {
      running = false;
    }
  };
}
