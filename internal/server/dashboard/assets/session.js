// Keeps the browser's session in local storage, which belongs to one port. A cookie would go to every
// server of the host. This runs first in the sign-in page, the dashboard and asynqmon.
{
  const item = "cbq.session";
  const asked = "cbq.asked";
  const given = document.querySelector("meta[name=cbq-session]")?.getAttribute("content");
  if (given) localStorage.setItem(item, given);

  /** Goes to the sign-in page, or from there to the page that was asked for. */
  const settle = (query = "") => {
    const signedIn = localStorage.getItem(item) !== null;
    if (signedIn !== (location.pathname === "/signin")) return;
    const back = sessionStorage.getItem(asked) ?? "/";
    if (signedIn) sessionStorage.removeItem(asked);
    else sessionStorage.setItem(asked, location.href);
    location.replace(signedIn ? back : `/signin${query}`);
  };
  settle();
  addEventListener("storage", () => settle()); // another tab has signed in

  /** @param {unknown} session that the worker did not take */
  const refused = (session) => {
    if (session === localStorage.getItem(item)) localStorage.removeItem(item);
    settle("?ended");
  };
  addEventListener("cbq:refused", (event) => refused(/** @type {CustomEvent} */ (event).detail));

  // asynqmon knows of no session, and makes all its requests this way.
  const { send } = XMLHttpRequest.prototype;
  XMLHttpRequest.prototype.send = function (/** @type {Document | XMLHttpRequestBodyInit | null} */ body = null) {
    const session = localStorage.getItem(item) ?? "";
    this.setRequestHeader("Cbq-Session", session);
    this.addEventListener("load", () => this.status === 401 && refused(session));
    send.call(this, body);
  };
}
