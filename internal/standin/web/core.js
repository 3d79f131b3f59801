// What every module needs: the options, the open thread, element building and calls to the server.

/** @typedef {import("./types.js").Thread} Thread */
/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: any) => unknown)>} Attributes */

/** @type {{account: string, accessToken: string, options: import("./types.js").Options, dialog: string, links: import("./types.js").Link[], proseMirror: boolean}} */
export const boot = JSON.parse(document.getElementById("client-bootstrap")?.textContent ?? "");
export const options = boot.options;
export const september = options.Layout === "september";

/** @param {string} id @returns {Thread} */
export function newThread(id) {
  return { id, project: "", turns: [], loading: id !== "", left: new AbortController() };
}

/** While it is pinned, the view stays at the end of the thread. */
export const state = { thread: newThread(""), pinned: true };

/** @param {{id: string, project: string}} conversation */
export function pathOf({ id, project }) {
  return `${project ? `/g/${project}` : ""}/c/${id}`;
}

/** The turn whose reply the page is waiting for. */
export function runningTurn() {
  const last = state.thread.turns.at(-1);
  return last && !last.ending && !last.abandoned ? last : undefined;
}

/** @type {(() => void)[]} */
export const painters = [];
let frame = 0;

/** Draws on the next frame, which a hidden tab never gets. */
export function redraw() {
  frame ||= requestAnimationFrame(() => {
    frame = 0;
    for (const paint of painters) paint();
  });
}

/**
 * Builds an element. A function is a listener; false, null and undefined are left out.
 * @param {string} tag @param {Attributes} [attributes] @param {...(Child | Child[])} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== false && value !== null && value !== undefined) element.setAttribute(name, value === true ? "" : String(value));
  }
  for (const child of children.flat()) if (child) element.append(child);
  return element;
}

/** @type {Record<string, string>} */
const japanese = {
  "Send": "送信", "Send prompt": "プロンプトを送信する", "Stop": "停止", "Stop streaming": "ストリーミングの停止",
  "Start Voice": "音声を開始する", "Dictate": "音声入力", "Dictate button": "音声入力ボタン", "Ask ChatGPT": "ChatGPT に質問する",
  "You said:": "あなた:", "ChatGPT said:": "ChatGPT:", "Thinking": "思考中", "Copy": "コピーする", "Copy message": "メッセージをコピーする",
  "Edit message": "メッセージを編集する", "More actions": "その他のアクション", "Regenerate response": "回答を再生成する",
  "Retry": "再試行", "Continue generating": "生成を続ける", "Close": "閉じる", "Cancel": "キャンセル", "New chat": "新しいチャット",
  "Show more": "もっと見る", "Show less": "表示を減らす", "Search": "検索", "Search chats": "チャットを検索", "Log in": "ログイン",
  "Got it": "了解", "Settings": "設定", "Select ChatGPT model": "ChatGPT のモデルを選択", "Select model": "モデルを選択",
  "Thinking effort": "思考の深さ", "Power": "パワー", "Instant": "最速", "Medium": "標準", "High": "高い", "Extra High": "非常に高い",
  "Latest": "最新", "Chat": "チャット", "Work": "ワーク", "Composer mode": "入力モード", "Attach files": "ファイルを添付",
  "Continue": "続ける", "More": "その他", "Archive": "アーカイブする", "Unarchive": "アーカイブを解除する",
  "Add files and more": "ファイルなどを追加", "See versions": "バージョンを表示", "Branch in new chat": "新しいチャットに分岐",
};

/** A label in the page's language. @param {string} label */
export function t(label) {
  if (options.Cyrillic) return label.replace(/[a-z]/gi, (letter) => String.fromCharCode(0x430 + letter.charCodeAt(0) % 32));
  return (options.Japanese && japanese[label]) || label;
}

/** A button that shows its label. @param {string} label @param {Attributes} [attributes] */
export function textButton(label, attributes = {}) {
  return h("button", { type: "button", class: "btn", ...attributes }, t(label));
}

/** A button with a picture and no text. @param {string} label @param {string} glyph @param {Attributes} [attributes] */
export function iconButton(label, glyph, attributes = {}) {
  return h("button", { type: "button", class: "icon", "aria-label": t(label), style: `--glyph:"${glyph}"`, ...attributes });
}

/** A picture as the site draws it, of which only the start of the outline is true. @param {string} names its classes @param {string} outline */
export function picture(names, outline) {
  const holder = h("span");
  holder.innerHTML = `<svg class="${names}" width="0" height="0"><path d="${outline}"/></svg>`;
  return holder.children[0] ?? holder;
}

/** Makes a control once, or as often as Remove and Duplicate say. @param {string} name @param {() => HTMLElement} make */
export function control(name, make) {
  if (options.Remove?.includes(name)) return [];
  return options.Duplicate?.includes(name) ? [make(), make()] : [make()];
}

/** @param {string} path @param {unknown} body @param {RequestInit} [init] */
export function post(path, body, init) {
  return fetch(path, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body), ...init });
}

/** Decodes what the opaque routes send. @param {string} line */
export function unveil(line) {
  return new TextDecoder().decode(Uint8Array.from(atob(line), (c) => c.charCodeAt(0)));
}

/** Tells the server of a click. @param {string} name @param {string} [closed] the dialog that it closed */
export function logClick(name, closed) {
  void post("/standin/click", { name, closed }, { keepalive: true });
}

/** Waits at one of the options' gates. @param {string} name */
export async function passGate(name) {
  await post(`/standin/gate/${name}`, null);
}

/** @param {number} ms @returns {Promise<void>} */
export function sleep(ms) {
  return new Promise((resolve) => setTimeout(resolve, ms));
}

/** A version 4 UUID. crypto.randomUUID is missing on plain HTTP away from localhost. */
export function uuid() {
  const digits = crypto.getRandomValues(new Uint8Array(36));
  return "xxxxxxxx-xxxx-4xxx-8xxx-xxxxxxxxxxxx".replace(/x/g, (_, at) => ((digits[at] ?? 0) % 16).toString(16));
}

/** @param {string} text */
export function toast(text) {
  const element = h("div", { class: "toast", role: "alert" }, text);
  document.body.append(element);
  setTimeout(() => element.remove(), 5000);
}
