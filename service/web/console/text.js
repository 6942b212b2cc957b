// Reads what scripts write: text in the encodings that they use, CSV, JSON lists and errors.

import { parseJson } from "./api.js";

/**
 * Bytes that are not UTF-8 are most likely from a Windows program. The last character may be cut.
 * @param {Uint8Array} bytes
 */
export function decode(bytes) {
  if (bytes[0] === 0xff && bytes[1] === 0xfe) return new TextDecoder("utf-16le").decode(bytes);
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes, { stream: true });
  } catch {
    return new TextDecoder("windows-1252").decode(bytes);
  }
}

/** The same, for the end of a longer text. It starts at a whole character. @param {Uint8Array} bytes */
export function decodeEnd(bytes) {
  const start = bytes.subarray(0, 4).findIndex((byte) => byte >> 6 !== 2);
  return decode(bytes.subarray(Math.max(start, 0)));
}

/** As a terminal would leave it, without colours or overwritten lines. @param {string} text */
export const asOnScreen = (text) =>
  text
    // eslint-disable-next-line no-control-regex
    .replace(/\x1b\[[\d;?]*[a-z]/gi, "")
    .split("\n")
    .map((line) => line.split("\r").findLast(Boolean) ?? "")
    .join("\n");

/** The exception of a Python traceback, the error that follows a usage, or else the last lines. @param {string} text */
export function ownError(text) {
  const lines = text.trimEnd().split("\n");
  const start = lines.findLastIndex((line) => /^(Traceback \(most recent call|usage: )/.test(line));
  const error = start < 0 ? -1 : lines.findIndex((line, i) => i > start && /^\S/.test(line));
  return (error < 0 ? lines.slice(-10) : lines.slice(error, error + 10)).join("\n");
}

/**
 * The first rows. The separator is the one that the first line has most of.
 * @param {string} text @param {number} most
 */
export function csvRows(text, most) {
  const [head] = text.split("\n", 1);
  const [separator] = [",", ";", "\t"].sort((a, b) => head.split(b).length - head.split(a).length);
  const cell = new RegExp(
    `(?:"([^"]*(?:""[^"]*)*)"|([^${separator}\r\n]*))(${separator}|\r*\n|\r|$)`,
    "y",
  );
  const rows = [];
  for (let row = []; rows.length < most && (row.length > 0 || cell.lastIndex < text.length);) {
    const [, quoted, plain, end] = cell.exec(text) ?? [];
    row.push(quoted?.replaceAll('""', '"') ?? plain);
    if (end === separator) continue;
    if (row.length > 1 || row[0] !== "") rows.push(row);
    row = [];
  }
  return rows;
}

/**
 * The first rows of a JSON list, under a row of names, or none for any other text.
 * @param {string} text @param {number} most @returns {string[][]}
 */
export function jsonRows(text, most) {
  let list;
  try {
    list = parseJson(text);
  } catch {
    return [];
  }
  if (!Array.isArray(list) || list.length === 0) return [];
  const items = list
    .slice(0, most - 1)
    .map((item) => new Map(Object.entries(item instanceof Object ? item : { value: item })));
  const names = [...new Set(items.flatMap((item) => [...item.keys()]))];
  /** @param {unknown} value */
  const cellOf = (value) => (value instanceof Object ? JSON.stringify(value) : String(value ?? ""));
  return [names, ...items.map((item) => names.map((name) => cellOf(item.get(name))))];
}
