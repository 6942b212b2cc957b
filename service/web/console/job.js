// One job's page: its form and schedules, beside a run of it and its latest runs.

import { byId, setText, showEntries } from "../shared/dom.js";
import { Form } from "./form.js";
import { showRuns } from "./history.js";
import { showNotice } from "./poll.js";
import { RunView } from "./run.js";
import { addressOf, courseOf } from "./words.js";

/** @import { Job, Run } from "./types.js" */

const LATEST_RUNS = 8;

/** Each job keeps its form until the page is closed. @type {Map<string, Form>} */
const forms = new Map();

/** If the job has changed, what was typed moves to a new form. @param {Job} job */
function formOf(job) {
  const old = forms.get(job.name);
  if (old?.suits(job)) return old;
  const form = new Form(job, (run) => {
    if (form.view.checkVisibility()) location.hash = addressOf.run(run);
  });
  if (old) form.takeOver(old);
  forms.set(job.name, form);
  return form;
}

/**
 * @param {string} name @param {Job | undefined} job A run outlasts its job.
 * @param {{run?: Run, again?: Run}} wanted A run to show, or one to fill the form from.
 * @param {AbortSignal} signal
 */
export function showJob(name, job, { run, again }, signal) {
  setText(byId("job-name"), name);
  setText(byId("job-description"), job?.description ?? "");
  if (!job) showNotice("This job has been removed, or you may not run it.");

  byId("asking").hidden = !job;
  if (job) {
    const form = formOf(job);
    if (again) form.fillFrom(again);
    if (run && !form.isEdited) form.fillFrom(run);
    if (!form.view.isConnected) byId("form-place").replaceChildren(form.view);
    showEntries(
      byId("schedules"),
      job.schedules.map((one, key) => ({
        key,
        label: one.cron,
        text: courseOf(one),
        level: one.last_state === "failed" ? "critical" : undefined,
      })),
    );
  }

  byId("run-place").replaceChildren();
  if (run) new RunView(byId("run-place"), run, signal).follow();

  byId("all-runs").setAttribute("href", addressOf.history({ job: name }));
  showRuns(byId("latest"), { job: name }, LATEST_RUNS, signal);
}
