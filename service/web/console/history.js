// Lists of runs: the history, and the latest of one job.

import { byId, find, setLevel, setText, showEach } from "../shared/dom.js";
import { ask } from "./api.js";
import { poll } from "./poll.js";
import {
  addressOf,
  callerOf,
  hasEnded,
  lengthOf,
  moment,
  paramsOf,
  queryOf,
  STATES,
} from "./words.js";

/** @import { Job, Run } from "./types.js" */

const PAGE_SIZE = 50;

/** @param {HTMLElement} row @param {Run} run */
function fillRow(row, run) {
  setText(find(row, ".tag"), STATES[run.state].word);
  setLevel(find(row, ".tag"), STATES[run.state].level);
  setText(find(row, ".when"), moment(run.queued_at));
  find(row, ".when").setAttribute("href", addressOf.run(run));
  row.ariaCurrent = location.hash === addressOf.run(run) ? "true" : null;
  setText(find(row, ".job"), run.job);
  setText(find(row, ".who"), callerOf(run));
  const params = paramsOf(run)
    .map(([name, value]) => `${name}: ${value}`)
    .join(" · ");
  setText(find(row, ".params"), params);
  row.title = params;
  setText(find(row, ".took"), lengthOf(run));
  find(row, ".again").setAttribute("href", `${addressOf.job(run.job)}?again=${run.id}`);
}

/**
 * Keeps a list filled with the newest runs that pass the filter.
 * @param {HTMLElement} list @param {Record<string, string>} filter @param {number} most
 * @param {AbortSignal} signal
 * @param {(last: Run | undefined) => void} [onMore] Is given the last run shown, if older ones follow.
 */
export function showRuns(list, filter, most, signal, onMore) {
  const query = String(queryOf({ ...filter, limit: String(most + 1) }));
  if (list.dataset.query !== query) {
    list.replaceChildren();
    list.ariaBusy = "true";
  }
  list.dataset.query = query;
  poll(signal, async () => {
    /** @type {Run[]} */
    const runs = await ask("GET", `runs?${query}`, { signal });
    showEach(list, "row", runs.slice(0, most), ({ id }) => id, fillRow);
    list.ariaBusy = null;
    onMore?.(runs.length > most ? runs[most - 1] : undefined);
    return runs.every(hasEnded) ? 5000 : 1000;
  });
}

/** @param {string} id @param {string[][]} options Each a value and its label. @param {string} value */
function fillSelect(id, options, value) {
  const select = /** @type {HTMLSelectElement} */ (byId(id));
  select.replaceChildren(...options.map(([each, label]) => new Option(label, each)));
  select.value = value;
  return select;
}

/** @param {Job[]} jobs @param {URLSearchParams} query @param {AbortSignal} signal */
export function showHistory(jobs, query, signal) {
  const [job, state, before] = ["job", "state", "before"].map((name) => query.get(name) ?? "");

  const names = new Set(["", ...jobs.map(({ name }) => name), job]);
  const states = Object.entries(STATES).map(([name, { word }]) => [name, word]);
  const byJob = fillSelect(
    "job-filter",
    [...names].map((name) => [name, name || "All jobs"]),
    job,
  );
  const byState = fillSelect("state-filter", [["", "All states"], ...states], state);
  byJob.onchange = byState.onchange = () => {
    location.hash = addressOf.history({ job: byJob.value, state: byState.value });
  };

  byId("newest").hidden = before === "";
  byId("newest").setAttribute("href", addressOf.history({ job, state }));
  byId("older").hidden = true;
  scrollTo(0, 0);
  showRuns(byId("history"), { job, state, before }, PAGE_SIZE, signal, (last) => {
    byId("older").hidden = !last;
    byId("older").setAttribute("href", addressOf.history({ job, state, before: last?.id ?? "" }));
  });
}
