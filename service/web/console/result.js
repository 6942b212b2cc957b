// A run's output or one of its files: a download, and a bounded preview as a table, an image or
// text. Nothing that a script wrote is ever parsed as a page.

import { find, fromTemplate, setText } from "../shared/dom.js";
import { bytes } from "../shared/format.js";
import { read } from "./api.js";
import { asOnScreen, csvRows, decode, decodeEnd, jsonRows } from "./text.js";

const TEXT_BYTES = 64 << 10;
const TABLE_BYTES = 2 << 20;
const IMAGE_BYTES = 10 << 20;
const ROWS = 200;
const COLUMNS = 40;
const CELL_LENGTH = 300;

/** @param {string[][]} rows The first has the names. */
function tableOf([names, ...rows]) {
  const table = document.createElement("table");
  const isNumeric = names
    .slice(0, COLUMNS)
    .map((_, i) => rows.every((row) => /^[-+\d.,%e]*$/.test(row[i] ?? "")));
  /** @param {HTMLTableSectionElement} section @param {string} tag @param {string[]} texts */
  const addRow = (section, tag, texts) => {
    const cells = texts.slice(0, COLUMNS).map((text, i) => {
      const cell = document.createElement(tag);
      cell.textContent = text.length > CELL_LENGTH ? `${text.slice(0, CELL_LENGTH)}…` : text;
      cell.classList.toggle("numeric", isNumeric[i] === true);
      return cell;
    });
    section.insertRow().append(...cells);
  };
  addRow(table.createTHead(), "th", names);
  const body = table.createTBody();
  for (const row of rows) addRow(body, "td", row);
  return table;
}

/** A data URL has no origin, so even an SVG that is opened in a tab cannot reach ours. @param {Blob} blob */
async function imageOf(blob) {
  const reader = new FileReader();
  await new Promise((resolve) => {
    reader.onloadend = resolve;
    reader.readAsDataURL(blob);
  });
  return Object.assign(new Image(), { src: String(reader.result) });
}

/** Follows the end, unless the reader has scrolled away from it. @param {HTMLElement} box @param {string} text */
export function showEnd(box, text) {
  const isAtEnd = box.scrollHeight - box.scrollTop - box.clientHeight < 24;
  setText(box, text);
  if (isAtEnd) box.scrollTop = box.scrollHeight;
}

export class Result {
  size = 0;

  /** The text that is shown, if any. */
  text = "";

  #pre = document.createElement("pre");

  /** @param {string} name @param {string} path @param {() => void} onDownload */
  constructor(name, path, onDownload) {
    this.name = name;
    this.path = path;
    this.view = fromTemplate("result");
    this.#pre.tabIndex = 0;
    setText(find(this.view, "h3"), name);
    find(this.view, "button").ariaLabel = `Download ${name}`;
    find(this.view, "button").onclick = onDownload;
  }

  /** @param {number} size */
  setSize(size) {
    this.size = size;
    setText(find(this.view, ".size"), bytes(size));
  }

  /** Shows the start or the end as text, unless it is not text. @param {"first" | "last"} part @param {AbortSignal} signal */
  async showText(part, signal) {
    const offset = part === "last" ? Math.max(this.size - TEXT_BYTES, 0) : 0;
    const piece = await read(this.path, { offset, limit: TEXT_BYTES }, signal);
    const text = offset > 0 ? decodeEnd(piece.bytes) : decode(piece.bytes);
    this.text = text.includes("\0") ? "" : asOnScreen(text);
    if (this.text === "") return this.#show(undefined, "");
    this.#show(this.#pre, this.size > TEXT_BYTES ? `the ${part} ${bytes(TEXT_BYTES)}` : "");
    if (part === "last") showEnd(this.#pre, this.text);
    else setText(this.#pre, this.text);
  }

  /** Shows an image or a table, and returns whether it is one. @param {AbortSignal} signal */
  async showImageOrTable(signal) {
    const { type, bytes: start } = await read(this.path, { limit: 256 }, signal);
    if (type.startsWith("image/") && this.size <= IMAGE_BYTES) {
      const whole = await read(this.path, { limit: IMAGE_BYTES }, signal);
      const image = await imageOf(new Blob([whole.bytes], { type }));
      image.alt = this.name;
      this.#show(image, "");
      return true;
    }

    const isCsv = /^text\/(csv|tab-separated-values)/.test(type);
    const mayBeList = /^\s*\[/.test(decode(start)) && this.size <= TABLE_BYTES;
    if (!isCsv && !mayBeList) return false;
    const text = decode((await read(this.path, { limit: TABLE_BYTES }, signal)).bytes);
    const rows = (isCsv ? csvRows : jsonRows)(text, ROWS + 2);
    if (rows.length === 0) return false;

    const box = Object.assign(document.createElement("div"), { className: "table", tabIndex: 0 });
    box.append(tableOf(rows.slice(0, ROWS + 1)));
    const cuts = [
      (rows.length > ROWS + 1 || this.size > TABLE_BYTES) &&
        `the first ${Math.min(rows.length - 1, ROWS)} rows`,
      rows[0].length > COLUMNS && `the first ${COLUMNS} columns`,
    ];
    this.#show(box, cuts.filter(Boolean).join(" and "));
    return true;
  }

  /** @param {HTMLElement | undefined} preview @param {string} part What it is limited to, if anything. */
  #show(preview, part) {
    const place = find(this.view, ".preview");
    if (!preview?.isConnected) place.replaceChildren(...(preview ? [preview] : []));
    setText(find(this.view, ".help"), part && `This is ${part}. The download has it all.`);
  }
}
