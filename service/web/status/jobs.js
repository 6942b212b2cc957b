import { showCards } from "./cards.js";
import { linkToConsole } from "./console.js";
import { find, setLevel, setText, showEach, showEntries, showFacts } from "../shared/dom.js";
import { counted, duration, exact, listed } from "../shared/format.js";

/**
 * @import { Clock } from "../shared/format.js"
 * @import { Job, Report, Run, Schedule } from "./report.js"
 */

/** @param {Run} run */
function callerOf({ key, peer, attempt }) {
  return [key, peer].filter(Boolean).join(" at ") + (attempt > 1 ? `, attempt ${attempt}` : "");
}

/** @param {Job} job @param {Clock} clock */
function sumUp(job, clock) {
  const [next] = job.schedules.flatMap((one) => one.next ?? []).sort();
  const gist = listed([
    job.running > 0 && `${job.running} running`,
    job.waiting + job.queued > 0 && `${exact(job.waiting + job.queued)} waiting`,
    `${exact(job.ok)} ok`,
    job.failed > 0 && `${exact(job.failed)} failed`,
    job.interrupted > 0 && `${exact(job.interrupted)} interrupted`,
    job.warm && counted(job.processes, "warm process", "warm processes"),
    next !== undefined && `next at ${clock.show(next)}`,
  ]);
  return { gist, inUse: job.running + job.queued + job.failures.length + job.schedules.length > 0 };
}

/** @param {Job} job */
function factsOf(job) {
  const hasRun = job.latest.length > 0;
  return {
    Pool: job.pool,
    Running:
      job.max_concurrent > 0 ? `${job.running} of ${job.max_concurrent}` : exact(job.running),
    "Calls waiting": exact(job.waiting),
    "Runs queued": exact(job.queued),
    "Median run": hasRun ? duration(job.run_ms.p50) : "–",
    "p99 run": hasRun ? duration(job.run_ms.p99) : "–",
    "Bad requests": exact(job.bad_request),
    ...(job.warm && { "Warm processes": exact(job.processes) }),
    "Processes started": exact(job.processes_started),
  };
}

/** @param {HTMLElement} box @param {Job["latest"]} runs */
function showRunTimes(box, runs) {
  box.hidden = runs.length === 0;
  if (box.hidden) return;
  const times = runs.map(({ ms }) => ms);
  const longest = Math.max(...times);
  showEach(
    find(box, ".bars"),
    "bar",
    runs,
    ({ number }) => number,
    (bar, { ms, ok }) => {
      bar.style.height = `${(100 * ms) / longest}%`;
      bar.title = duration(ms) + (ok ? "" : ", did not succeed");
      setLevel(bar, ok ? undefined : "critical");
    },
  );
  const range = runs.length > 1 ? `${duration(Math.min(...times))} to ` : "";
  setText(find(box, "p"), `${counted(runs.length, "run")}: ${range}${duration(longest)}`);
}

/** @param {Schedule} schedule @param {Clock} clock */
function describeSchedule({ next, last_due, last_state, last_skipped }, clock) {
  return [
    next !== null && `next at ${clock.show(next)}`,
    last_due === null
      ? "no run yet"
      : `last at ${clock.show(last_due)}: ${last_state ?? "not kept"}`,
    last_skipped !== null && `skipped at ${clock.show(last_skipped)}`,
  ]
    .filter(Boolean)
    .join("\n");
}

/** @param {Report} report @param {Clock} clock */
export function showJobs(report, clock) {
  showCards(
    "job",
    report.jobs ?? {},
    report.troubles,
    (job) => sumUp(job, clock),
    (card, job, name) => {
      showFacts(card, factsOf(job));

      const running = job.under_way.map((run) => ({
        key: String(run.number),
        label: clock.show(run.started),
        text: `for ${callerOf(run)}: ${duration(run.ms)} so far`,
      }));
      const unlisted = job.running - running.length;
      if (unlisted > 0) running.push({ key: "more", label: "", text: `and ${unlisted} newer` });
      showEntries(find(card, ".running"), running);

      const failures = job.failures.map((run) => ({
        key: run.number,
        label: clock.show(run.ended),
        text: `${run.why}, after ${duration(run.ms)}, for ${callerOf(run)}`,
      }));
      showEntries(find(card, ".failures"), failures.reverse());

      const state = job.last_stored_state === "interrupted" ? "interrupted" : "failed";
      const hasErrors =
        job.last_stored_state === state || (job.last_stored_state && failures.length > 0);
      const failed = `#/history?${new URLSearchParams({ job: name, state })}`;
      linkToConsole(find(card, ".errors a"), hasErrors ? report.listeners : [], failed);

      showEntries(
        find(card, ".schedules"),
        job.schedules.map((schedule, key) => ({
          key,
          label: schedule.cron,
          text: describeSchedule(schedule, clock),
        })),
      );
      showRunTimes(find(card, ".recent"), job.latest);
    },
  );
}
