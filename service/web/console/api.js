// Every request of the console, and the key that goes with it.

const KEY_ITEM = "tidepool-key";
const TIMEOUT_MS = 20_000;

export const storedKey = {
  get: () => localStorage.getItem(KEY_ITEM),
  /** @param {string} key */
  set: (key) => localStorage.setItem(KEY_ITEM, key),
  forget: () => localStorage.removeItem(KEY_ITEM),
};

/** Dispatches "unauthorized" when the server wants a key, or another than the stored one. */
export const access = new EventTarget();

/** A request that was refused, or with status 0 one that had no answer. */
export class Problem extends Error {
  /** @param {number} status @param {{detail?: string, param?: string}} details */
  constructor(status, { detail, param } = {}) {
    let message = detail ?? `The server answered with status ${status}.`;
    if (status === 503) message = `The server is busy or restarting${detail ? `: ${detail}` : ""}.`;
    if (status === 0) message = "The server is not answering. It may be down or restarting.";
    super(message);
    this.status = status;
    this.param = param;
  }

  get isTemporary() {
    return this.status === 0 || this.status >= 500;
  }
}

let serverAhead = 0;

/** By the server's clock, which dates the runs. */
export const now = () => Date.now() + serverAhead;

/** The header counts whole seconds, so a small difference means nothing. @param {string | null} date */
function noteServerTime(date) {
  const ahead = Date.parse(date ?? "") + 500 - Date.now();
  serverAhead = Math.abs(ahead) > 2000 ? ahead : 0;
}

/** An integer that a number cannot hold stays as its digits. @param {string} text */
export function parseJson(text) {
  /** @type {(name: string, value: unknown, context?: {source: string}) => unknown} */
  const keepDigits = (_, value, context) =>
    Number.isInteger(value) && !Number.isSafeInteger(value) && context ? context.source : value;
  return JSON.parse(text, /\d{16}/.test(text) ? keepDigits : undefined); // A reviver is slow.
}

/** @param {XMLHttpRequest} answer */
const jsonOf = (answer) => parseJson(new TextDecoder().decode(answer.response));

/**
 * @typedef {object} Options
 * @property {AbortSignal} [signal]
 * @property {string} [key] In place of the stored one.
 * @property {Record<string, string>} [headers]
 * @property {XMLHttpRequestBodyInit} [body]
 * @property {(event: ProgressEvent) => void} [onUpload]
 */

/**
 * Unlike fetch(), this can tell how far an upload has got.
 * @param {string} method @param {string} path @param {Options} options
 * @returns {Promise<XMLHttpRequest>}
 */
async function send(method, path, { signal, key, headers = {}, body, onUpload }) {
  signal?.throwIfAborted();
  const request = new XMLHttpRequest();
  request.open(method, path);
  request.responseType = "arraybuffer";
  if (onUpload) request.upload.onprogress = onUpload;
  else request.timeout = TIMEOUT_MS;

  // With this header, a refusal does not open the browser's own password box.
  request.setRequestHeader("X-Requested-With", "tidepool");
  for (const [name, value] of Object.entries(headers)) request.setRequestHeader(name, value);
  const secret = new TextEncoder().encode(key ?? storedKey.get() ?? "");
  if (secret.length > 0) {
    request.setRequestHeader("Authorization", `Bearer ${String.fromCharCode(...secret)}`);
  }

  const abort = () => request.abort();
  signal?.addEventListener("abort", abort);
  await new Promise((resolve) => {
    request.onloadend = resolve;
    request.send(body);
  });
  signal?.removeEventListener("abort", abort);
  signal?.throwIfAborted();

  const { status } = request;
  if (status >= 200 && status < 300) {
    noteServerTime(request.getResponseHeader("Date"));
    return request;
  }
  if (status === 401 && key === undefined) access.dispatchEvent(new Event("unauthorized"));
  const isOurs = request.getResponseHeader("Content-Type")?.includes("problem+json");
  throw new Problem(status, isOurs ? jsonOf(request) : {});
}

/** The JSON of the answer. @param {string} method @param {string} path @param {Options} options */
export const ask = async (method, path, options = {}) => jsonOf(await send(method, path, options));

/** @param {string} id */
export const runPath = (id) => `runs/${encodeURIComponent(id)}`;

/**
 * Part of a run's output or of one of its files. Only the output has a `size`.
 * @param {string} path @param {Record<string, string | number>} query @param {AbortSignal} signal
 */
export async function read(path, query, signal) {
  const pairs = Object.entries(query).map(([name, value]) => `${name}=${value}`);
  const answer = await send("GET", `${path}?${pairs.join("&")}`, { signal });
  return {
    bytes: new Uint8Array(answer.response),
    type: answer.getResponseHeader("Content-Type")?.toLowerCase() ?? "",
    size: Number(answer.getResponseHeader("Tidepool-Output-Size")),
  };
}

/**
 * A ticket in the URL lets the browser save it, so it never enters the page's memory.
 * @param {string} id @param {string} path
 */
export async function download(id, path) {
  const { ticket } = await ask("POST", `${runPath(id)}/ticket`);
  const link = document.createElement("a");
  link.href = `${path}?${new URLSearchParams({ ticket })}`;
  link.download = "";
  link.click();
}
