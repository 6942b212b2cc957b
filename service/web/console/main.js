// Signs in, and shows the page that the address names. No address runs anything.

import { byId, find, setText } from "../shared/dom.js";
import { access, ask, Problem, runPath, storedKey } from "./api.js";
import { showHistory } from "./history.js";
import { describeJob, showJob } from "./job.js";
import { showJobs } from "./jobs.js";
import { poll, showNotice } from "./poll.js";

/** @import { Caller, Job, Run } from "./types.js" */

const JOBS_POLL_MS = 10_000;

const keyInput = /** @type {HTMLInputElement} */ (byId("key"));

/** Aborted when the reader leaves a page, which ends its requests. */
let visit = new AbortController();

/** The jobs of this key, so that no page waits for them. @type {{jobs: Job[], at: number} | undefined} */
let known;

function beginVisit() {
  visit.abort();
  visit = new AbortController();
  showNotice("");
  return visit.signal;
}

/** The other pages are only hidden, so what was typed there stays. @param {string} name @param {string} title */
function openPage(name, title) {
  const page = byId(`${name}-page`);
  const isNew = page.hidden;
  for (const one of find(document, "main").children) one.toggleAttribute("hidden", one !== page);
  byId("to-history").ariaCurrent = name === "history" ? "page" : null;
  byId("to-jobs").ariaCurrent = name === "history" ? null : "page";
  document.title = `${title} · tidepool`;
  if (!isNew) return;
  find(page, "h1").focus();
  scrollTo(0, 0);
}

/** @param {Caller | undefined} caller */
function showCaller(caller) {
  byId("places").hidden = !caller;
  byId("account").hidden = !caller || caller.kind === "anonymous";
  setText(byId("caller"), caller?.name ?? "the token");
}

function askForKey() {
  beginVisit();
  const wasRefused = storedKey.get() !== null;
  storedKey.forget();
  known = undefined;
  showCaller(undefined);
  openPage("sign-in", "Sign in");
  const why = "The server no longer accepts your key. It was removed, or it has expired.";
  if (wasRefused) setText(byId("key-mistake"), why);
  keyInput.focus();
}

/** @param {SubmitEvent} event */
async function signIn(event) {
  event.preventDefault();
  const key = keyInput.value.trim();
  setText(byId("key-mistake"), "");
  try {
    await ask("GET", "caller", { key });
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    const why = error.status === 401 ? "The server does not accept this key." : error.message;
    setText(byId("key-mistake"), why);
    keyInput.select();
    return;
  }
  storedKey.set(key);
  keyInput.value = "";
  route();
}

/** @param {string} text */
function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

/** @param {Job[]} jobs @param {string} name */
const jobNamed = (jobs, name) => jobs.find((job) => job.name === name.toLowerCase());

/** @param {AbortSignal} signal @returns {Promise<Job[]>} */
async function fetchJobs(signal) {
  const [caller, jobs] = await Promise.all(
    ["caller", "jobs"].map((path) => ask("GET", path, { signal })),
  );
  showCaller(caller);
  known = { jobs, at: performance.now() };
  return jobs;
}

/**
 * Shows the page that the address names.
 * @param {AbortSignal} signal
 * @returns {Promise<((jobs: Job[]) => void) | undefined>} How it takes in changes to the jobs.
 */
async function showPage(signal) {
  const [, place, escaped, search] = /^#?\/?(\w*)\/?([^?]*)(.*)/.exec(location.hash) ?? [];
  const name = decoded(escaped);
  const query = new URLSearchParams(search);
  /** @param {string} id @returns {Promise<Run>} */
  const fetchRun = (id) => ask("GET", runPath(id), { signal }).catch(explainMissingRun);
  let jobs = known?.jobs;
  if (!jobs || (place === "jobs" && !jobNamed(jobs, name))) jobs = await fetchJobs(signal);

  if (place === "history") {
    openPage("history", "History");
    showHistory(jobs, query, signal);
    return undefined;
  }
  const run = place === "runs" && name ? await fetchRun(name) : undefined;
  const job = run?.job ?? (place === "jobs" ? jobNamed(jobs, name)?.name : undefined);
  if (job === undefined) {
    openPage("jobs", "Jobs");
    showJobs(jobs);
    if (name) showNotice(`There is no job "${name}" that you may run.`);
    return showJobs;
  }
  const id = query.get("again");
  const again = id ? await fetchRun(id) : undefined;
  openPage("job", job);
  showJob(job, jobNamed(jobs, job), { run, again }, signal);
  return (latest) => describeJob(jobNamed(latest, job));
}

function route() {
  const signal = beginVisit();
  /** @type {((jobs: Job[]) => void) | undefined} */
  let update;
  poll(signal, async () => {
    if (update) update(await fetchJobs(signal));
    else update = await showPage(signal);
    return update && (known?.at ?? 0) + JOBS_POLL_MS - performance.now();
  });
}

/** @param {unknown} error */
function explainMissingRun(error) {
  if (!(error instanceof Problem) || ![400, 404].includes(error.status)) throw error;
  for (const page of find(document, "main").children) page.toggleAttribute("hidden", true);
  const detail = "There is no such run that you may see. It is another caller's, or was deleted.";
  throw new Problem(error.status, { detail });
}

access.addEventListener("unauthorized", askForKey);
byId("sign-in").onsubmit = signIn;

// Signing out reloads every tab, so that nothing typed or shown is left for the next person.
byId("sign-out").onclick = () => {
  localStorage.clear();
  location.reload();
};
addEventListener("storage", ({ key }) => {
  known = undefined;
  if (key === null) location.reload();
  else route();
});
addEventListener("hashchange", route);
route();
