import { showCards } from "./cards.js";
import { Charts } from "./charts.js";
import { find, showEntries, showFacts } from "../shared/dom.js";
import { amount, counted, duration, exact, listed } from "../shared/format.js";

/**
 * @import { Design, Sample } from "./charts.js"
 * @import { Clock } from "../shared/format.js"
 * @import { Pool, Report } from "./report.js"
 */

const SECOND = 1000;
const MINUTE = 60 * SECOND;

/** @type {Design[]} */
const DESIGNS = [
  {
    title: "Requests a second",
    format: amount,
    series: [
      { column: "completed_per_s", label: "finished", style: "first" },
      { column: "failed_per_s", label: "failed", style: "second dashed" },
      { column: "refused_per_s", label: "refused", style: "bad" },
    ],
  },
  {
    title: "Workers",
    format: amount,
    series: [
      { column: "workers", label: "threads", style: "first" },
      { column: "busy", label: "busy", style: "second dashed" },
    ],
  },
  {
    title: "Backlog",
    format: amount,
    series: [{ column: "queued", label: "waiting", style: "second" }],
  },
  {
    title: "Latency",
    format: duration,
    series: [
      { column: "run_p99_ms", label: "p99 run", style: "first" },
      { column: "oldest_running_ms", label: "oldest", after: "running", style: "first dashed" },
      { column: "wait_p99_ms", label: "p99 wait", style: "second" },
      { column: "oldest_waiting_ms", label: "oldest", after: "waiting", style: "second dashed" },
    ],
  },
];

/** @type {WeakMap<HTMLElement, Charts>} */
const chartsOf = new WeakMap();

/** A second in which nothing finished has no percentiles. @param {Pool} pool @param {number} now */
function recordedSamples({ timeline }, now) {
  return timeline.age_s.map((age, i) => {
    const columns = Object.entries(timeline).map(([column, values]) => [column, values[i]]);
    const unknown = timeline.completed_per_s[i] === 0 && { run_p99_ms: null, wait_p99_ms: null };
    return /** @type {Sample} */ ({
      ...Object.fromEntries(columns),
      ...unknown,
      time: now - age * SECOND,
    });
  });
}

/** At the minimum size that was in force then. @param {Pool} pool @param {number} now @param {number} time @returns {Sample} */
function idleSample({ minimums }, now, time) {
  const minimum = minimums.findLast(({ age_s }) => now - age_s * SECOND <= time) ?? minimums[0];
  return {
    time,
    workers: minimum.workers,
    busy: 0,
    queued: 0,
    completed_per_s: 0,
    failed_per_s: 0,
    refused_per_s: 0,
    run_p99_ms: null,
    wait_p99_ms: null,
    oldest_running_ms: 0,
    oldest_waiting_ms: 0,
  };
}

/**
 * The server records nothing while a pool is idle at its minimum size, so those seconds are filled
 * in here. The last two may yet be recorded.
 * @param {Pool} pool @param {number} now @param {number} span
 */
function samplesOf(pool, now, span) {
  const start = now - Math.min(span, pool.minimums[0].age_s * SECOND);
  const samples = [];
  let time = Math.ceil(start / SECOND) * SECOND;
  for (const sample of [...recordedSamples(pool, now).filter((one) => one.time >= start), null]) {
    const end = sample ? sample.time - 1.5 * SECOND : now - 2 * SECOND;
    for (; time < end; time += SECOND) samples.push(idleSample(pool, now, time));
    if (!sample) break;
    samples.push(sample);
    time = Math.ceil(sample.time / SECOND + 0.5) * SECOND;
  }
  return samples.length > 0 ? samples : [idleSample(pool, now, now)];
}

/** @param {Pool} pool */
function sumUp(pool) {
  const isIdle = pool.busy === 0 && pool.queued === 0;
  const gist = listed([
    `${pool.busy} of ${counted(pool.workers, "worker")} busy`,
    pool.queued > 0 && `${exact(pool.queued)} waiting`,
    pool.oldest_running_ms >= SECOND && `oldest running ${duration(pool.oldest_running_ms)}`,
    `${exact(pool.completed)} finished`,
  ]);
  return { gist, inUse: !isIdle || pool.timeline.age_s.length > 0 };
}

/** @param {Pool} pool */
function factsOf(pool) {
  const { min_workers: least, max_workers: most } = pool;
  return {
    Workers: `${pool.workers} (${least === most ? "fixed" : `${least} to ${most}`})`,
    Waiting: `${exact(pool.queued)} of ${exact(pool.max_queue)}`,
    "Oldest waiting": pool.queued > 0 ? duration(pool.oldest_waiting_ms) : "–",
    "Oldest running": pool.busy > 0 ? duration(pool.oldest_running_ms) : "–",
    Succeeded: exact(pool.completed - pool.failed),
    Failed: exact(pool.failed),
    Refused: exact(pool.refused),
  };
}

/** @param {Report} report @param {Clock} clock */
export function showPools(report, clock) {
  const span = Math.min(Math.max(Math.ceil(report.uptime_s / 60), 1), 5) * MINUTE;
  showCards("pool", report.pools, report.troubles, sumUp, (card, pool) => {
    showFacts(card, factsOf(pool));

    const charts = chartsOf.get(card) ?? new Charts(find(card, ".charts"), DESIGNS);
    chartsOf.set(card, charts);
    charts.show(samplesOf(pool, clock.now, span), span, clock);

    const decisions = pool.decisions.map(({ number, time, from, to, explanation }) => ({
      key: number,
      label: clock.show(time),
      text: `${to > from ? "Grew" : "Shrank"} from ${from} to ${counted(to, "worker")}: ${explanation}.`,
    }));
    showEntries(find(card, ".decisions"), decisions.reverse());
  });
}
