// Figures and times as words.

/** @typedef {string} Stamp As the log writes it: "2026-01-31T14:05:09.123+01:00". */

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

/** @param {number} value */
export const amount = (value) => compact.format(value);

/** @param {number} value */
export const exact = (value) => value.toLocaleString("en");

/** @param {number} count @param {string} noun @param {string} nouns */
export const counted = (count, noun, nouns = `${noun}s`) =>
  `${exact(count)} ${count === 1 ? noun : nouns}`;

/** Those that are not empty, on one line. @param {(string | false)[]} parts */
export const listed = (parts) =>
  parts
    .filter(Boolean)
    .map((part) => String(part).replaceAll(" ", "\u00a0"))
    .join(" · ");

/** @param {number} ms */
export function duration(ms) {
  /** @type {[number, string][]} */
  const units = [
    [86_400_000, "d"],
    [3_600_000, "h"],
    [60_000, "min"],
  ];
  const long = units.find(([size]) => ms >= 2 * size);
  if (long) return `${Math.floor(ms / long[0])} ${long[1]}`;
  if (ms >= 1000) return `${amount(ms / 1000)} s`;
  return ms >= 1 || ms === 0 ? `${amount(ms)} ms` : `${amount(ms * 1000)} µs`;
}

/** In whole seconds at least. @param {number} ms */
export const age = (ms) => (ms < 1000 ? "under 1 s" : duration(ms - (ms % 1000)));

/** @param {number} count */
export function bytes(count) {
  const power = Math.min(Math.floor(Math.log2(Math.max(count, 1)) / 10), 3);
  return `${Number((count / 1024 ** power).toPrecision(3))} ${["B", "KiB", "MiB", "GiB"][power]}`;
}

/** The server's time of one report. Its times are shown in the server's zone, as the log has them. */
export class Clock {
  /** @param {Stamp} stamp */
  constructor(stamp) {
    this.now = Date.parse(stamp);
    this.today = stamp.slice(0, 10);
    this.zone = stamp.slice(-6);
    this.ahead = Date.parse(`${stamp.slice(0, -6)}Z`) - this.now;
  }

  /** With its date, unless that is today. @param {Stamp} stamp */
  show(stamp) {
    return stamp.slice(stamp.startsWith(this.today) ? 11 : 0, 19).replace("T", " ");
  }

  /** @param {number} time In milliseconds since 1970. */
  at(time) {
    return new Date(time + this.ahead).toISOString().slice(11, 19);
  }
}
