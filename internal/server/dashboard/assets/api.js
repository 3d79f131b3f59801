export const root = "/api/v1";

/** Where session.js keeps the session. */
const sessionItem = "cbq.session";
export const session = () => localStorage.getItem(sessionItem) ?? "";

/**
 * Calls the API: a GET, or a POST if there is a body. It throws the server's own sentence.
 * @param {string} path @param {object} [body] @returns {Promise<any>}
 */
export async function call(path, body) {
  const headers = { "Cbq-Session": session() };
  const options = body ? { method: "POST", headers: { ...headers, "Content-Type": "application/json" }, body: JSON.stringify(body) } : { headers };
  const response = await fetch(root + path, options).catch(() => {
    throw new Error(body ? "The worker did not answer, so this may or may not have been done." : "The worker does not answer. What you see may be out of date.");
  });
  if (response.status === 401) {
    if (headers["Cbq-Session"] === session()) localStorage.removeItem(sessionItem);
    throw new Error("This browser is no longer signed in. Run: cbq dashboard");
  }
  const reply = await response.json();
  if (!response.ok) throw new Error(reply.error);
  return reply;
}

/** @param {string} id */
export const jobPath = (id) => `/jobs/${encodeURIComponent(id)}`;

/** @param {unknown} error */
export const reason = (error) => (error instanceof Error ? error.message : String(error));

/** Has the page read everything again. */
export const announceChange = () => dispatchEvent(new Event("cbq:change"));
