// Keeps the browser's session in local storage, which belongs to one port. A cookie would go to every
// server of the host. This runs first in the sign-in page, the dashboard and asynqmon.
{
  const item = "cbq.session";
  const given = document.querySelector("meta[name=cbq-session]")?.getAttribute("content");
  if (given) localStorage.setItem(item, given);
  const signedIn = localStorage.getItem(item) !== null;
  if (signedIn === (location.pathname === "/signin")) location.replace(signedIn ? "/" : "/signin");

  // asynqmon knows of no session, and makes all its requests this way.
  const { send } = XMLHttpRequest.prototype;
  XMLHttpRequest.prototype.send = function (/** @type {Document | XMLHttpRequestBodyInit | null} */ body = null) {
    this.setRequestHeader("Cbq-Session", localStorage.getItem(item) ?? "");
    this.addEventListener("load", () => {
      if (this.status !== 401) return;
      localStorage.removeItem(item);
      location.replace("/signin");
    });
    send.call(this, body);
  };
}
