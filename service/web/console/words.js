// Runs in plain words. Times are in the reader's zone.

import { age, duration } from "../shared/format.js";
import { now } from "./api.js";

/** @import { Run, State, Value } from "./types.js" */

/** @type {Record<State, {word: string, level: string}>} */
export const STATES = {
  queued: { word: "Queued", level: "quiet" },
  running: { word: "Running", level: "busy" },
  ok: { word: "Succeeded", level: "good" },
  failed: { word: "Failed", level: "critical" },
  interrupted: { word: "Interrupted", level: "warning" },
  cancelled: { word: "Cancelled", level: "quiet" },
};

const thisYear = new Intl.DateTimeFormat(undefined, {
  month: "short",
  day: "numeric",
  hour: "numeric",
  minute: "2-digit",
});
const anyYear = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

/** @param {string} time */
export function moment(time) {
  const date = new Date(time);
  return (date.getFullYear() === new Date().getFullYear() ? thisYear : anyYear).format(date);
}

/** @param {Run} run */
export const hasEnded = ({ state }) => state !== "queued" && state !== "running";

/** How long it has waited, has run so far, or ran. @param {Run} run */
export function lengthOf(run) {
  const since = run.state === "running" ? run.started_at : run.queued_at;
  if (!hasEnded(run)) return age(now() - Date.parse(since ?? run.queued_at));
  if (!run.started_at || !run.ended_at) return "";
  return duration(Math.max(Date.parse(run.ended_at) - Date.parse(run.started_at), 0));
}

/** @param {Run} run */
export function outcomeOf(run) {
  const { word } = STATES[run.state];
  if (run.state === "queued" && run.retry_at)
    return `Waiting to try again at ${moment(run.retry_at)}`;
  if (!hasEnded(run)) return `${word} for ${lengthOf(run)}`;
  if (!run.started_at) return `${word} before it started`;
  return `${word} ${run.state === "ok" ? "in" : "after"} ${lengthOf(run)}`;
}

/** @param {Run} run */
export const callerOf = ({ caller, peer }) => caller ?? peer.replace(/:\d+$/, "");

/** The server gives a secret as null. @param {Value | Value[] | null} value */
function wordsFor(value) {
  return value === true ? "yes" : [value ?? "(secret)"].flat().join(", ");
}

/** A flag that was off is left out. @param {Run} run */
export const paramsOf = ({ params }) =>
  Object.entries(params ?? {})
    .filter(([, value]) => value !== false)
    .map(([name, value]) => [name.replaceAll("_", " "), wordsFor(value)]);

export const addressOf = {
  /** @param {string} name */
  job: (name) => `#/jobs/${encodeURIComponent(name)}`,
  /** @param {Run} run */
  run: ({ id }) => `#/runs/${id}`,
  /** @param {Record<string, string>} filter */
  history: (filter) => `#/history?${queryOf(filter)}`,
};

/** Without what is empty. @param {Record<string, string>} values */
export const queryOf = (values) =>
  new URLSearchParams(Object.entries(values).filter(([, value]) => value !== ""));
