// The parts of an answer that do something: images, downloads and code blocks.

import { h, iconButton, options, september, state, toast } from "./core.js";

const mountedLines = 36;
const lineHeight = 20;

/** @type {WeakMap<object, HTMLElement>} */
const images = new WeakMap();

/** @param {import("./types.js").Message} message */
export function generatedImage(message) {
  const known = images.get(message);
  if (known) return known;
  const source = `/backend-api/estuary/content?id=${message.id}`;
  const image = h("img", { class: "picture", alt: `Generated image: ${message.text}`, src: !september && source });
  if (september) void fetch(source).then(async (response) => image.setAttribute("src", URL.createObjectURL(await response.blob())));
  const frame = h("div", september ? { "data-testid": "generated-image-preview" } : { id: `image-${message.id}` }, image);
  images.set(message, frame);
  return frame;
}

/** A picture that is all of its turn. It has none of the assistant's attributes. @param {import("./types.js").Message} message */
export function gallery(message) {
  const preview = h("div", { "data-testid": "generated-image-preview" }, h("img", { class: "picture", alt: "Generated image 1", src: message.source }));
  return h("div", { "data-testid": "generated-image-gallery" }, preview);
}

/** @param {string} path @param {string} messageID */
async function download(path, messageID) {
  const { accessToken } = await (await fetch("/api/auth/session")).json();
  const query = new URLSearchParams({ message_id: messageID, sandbox_path: path });
  const response = await fetch(`/backend-api/conversation/${state.thread.id}/interpreter/download?${query}`, { headers: { Authorization: `Bearer ${accessToken}` } });
  if (response.ok) h("a", { href: (await response.json()).download_url, download: "" }).click();
  else toast("File not found");
}

/** Mounts only the lines near the view, with gaps for the rest. @param {Element} content */
function virtualise(content) {
  const lines = [...content.children];
  const scroller = content.parentElement;
  if (!scroller || lines.length <= mountedLines) return;
  const gap = (/** @type {number} */ count) => count > 0 ? [h("div", { class: "cm-gap", style: `height:${count * lineHeight}px` })] : [];
  const draw = () => {
    const from = Math.max(0, Math.min(Math.floor(scroller.scrollTop / lineHeight) - 8, lines.length - mountedLines));
    content.replaceChildren(...gap(from), ...lines.slice(from, from + mountedLines), ...gap(lines.length - from - mountedLines));
  };
  scroller.classList.add("windowed");
  scroller.addEventListener("scroll", draw);
  draw();
}

/** Brings a freshly drawn answer to life. @param {HTMLElement} body @param {string} messageID */
export function wireAnswer(body, messageID) {
  for (const link of body.querySelectorAll('a[href^="sandbox:"]')) {
    const click = () => download(decodeURIComponent(link.getAttribute("href")?.slice("sandbox:".length) ?? ""), messageID);
    link.replaceWith(september
      ? h("span", { class: "group/resource-row chip" }, h("span", {}, link.textContent), iconButton("Download file", "↓", { click }))
      : h("button", { type: "button", class: "behavior-btn link", click }, link.textContent));
  }
  for (const block of body.querySelectorAll(".code")) {
    const content = block.querySelector(".cm-content, code");
    if (!content) continue;
    const parts = [...content.childNodes];
    const source = () => september && options.Code
      ? parts.map((line) => line.textContent).join("\n")
      : parts.map((part) => part instanceof HTMLBRElement ? "\n" : part.textContent).join("");
    block.querySelector("button")?.addEventListener("click", () => navigator.clipboard.writeText(source()));
    if (september && options.Code === "virtual") virtualise(content);
  }
}
