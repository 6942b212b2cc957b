// One job's page: its form and schedules, beside a run of it and its latest runs.

import { byId, setText } from "../shared/dom.js";
import { Form } from "./form.js";
import { showRuns } from "./history.js";
import { RunView } from "./run.js";
import { showSchedules } from "./schedules.js";
import { addressOf } from "./words.js";

/** @import { Job, Run } from "./types.js" */

const LATEST_RUNS = 8;

/** Each job keeps its form until the page is closed. @type {Map<string, Form>} */
const forms = new Map();

/** If the job has changed, what was typed moves to a new form. @param {Job} job */
function formOf(job) {
  const old = forms.get(job.name);
  if (old?.suits(job)) return old;
  const form = new Form(job, (run) => {
    if (forms.get(job.name)?.view.checkVisibility()) location.hash = addressOf.run(run);
  });
  if (old) form.takeOver(old);
  forms.set(job.name, form);
  return form;
}

/** What the server says of the job, which may change while its page is open. @param {Job | undefined} job */
export function describeJob(job) {
  const gone = "This job has been removed, or you may not run it.";
  setText(byId("job-description"), job?.description ?? gone);
  byId("asking").hidden = !job;
  if (!job) return;
  const { view } = formOf(job);
  if (!view.isConnected) byId("form-place").replaceChildren(view);
  showSchedules(job.schedules);
}

/**
 * @param {string} name @param {Job | undefined} job A run outlasts its job.
 * @param {{run?: Run, again?: Run}} wanted A run to show, or one to fill the form from.
 * @param {AbortSignal} signal
 */
export function showJob(name, job, { run, again }, signal) {
  setText(byId("job-name"), name);
  describeJob(job);
  const form = job && formOf(job);
  if (run && !form?.isEdited) form?.fillFrom(run);
  if (again) {
    form?.fillFrom(again);
    // Or signing in again would fill it once more, over what has been typed since.
    history.replaceState(null, "", addressOf.job(name));
  }

  byId("run-place").replaceChildren();
  if (run) new RunView(byId("run-place"), run, signal).follow();

  byId("all-runs").setAttribute("href", addressOf.history({ job: name }));
  showRuns(byId("latest"), { job: name }, LATEST_RUNS, signal);
}
