// The list of jobs, and its search.

import { byId, find, setText, showEach } from "../shared/dom.js";
import { counted, exact } from "../shared/format.js";
import { sumUpSchedules } from "./schedules.js";
import { addressOf } from "./words.js";

/** @import { Job } from "./types.js" */

const search = /** @type {HTMLInputElement} */ (byId("search"));

/** @param {Job[]} jobs */
export function showJobs(jobs) {
  const words = search.value.toLowerCase().split(/\s+/);
  const found = jobs.filter(({ name, description }) =>
    words.every((word) => `${name} ${description}`.toLowerCase().includes(word)),
  );
  showEach(
    byId("job-list"),
    "job",
    found,
    ({ name }) => name,
    (view, job) => {
      find(view, "a").setAttribute("href", addressOf.job(job.name));
      setText(find(view, "strong"), job.name);
      setText(find(view, ".about"), job.description);
      sumUpSchedules(view, job);
    },
  );

  const part = found.length < jobs.length ? `${exact(found.length)} of ` : "";
  setText(byId("job-count"), part + counted(jobs.length, "job"));
  byId("no-jobs").hidden = jobs.length > 0;

  search.oninput = () => showJobs(jobs);
  search.onkeydown = ({ key }) => {
    if (key === "Enter" && found.length > 0) location.hash = addressOf.job(found[0].name);
  };
}
