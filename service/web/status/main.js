// Polls the server, and shows what is wrong now, where, and since when. The server decides what
// counts as a trouble.

import { idOf } from "./cards.js";
import {
  arrange,
  byId,
  find,
  setLevel,
  setText,
  showEach,
  showEntries,
  showFacts,
} from "../shared/dom.js";
import { age, bytes, Clock, counted, exact, listed } from "../shared/format.js";
import { linkToConsole } from "./console.js";
import { showJobs } from "./jobs.js";
import { showPools } from "./pools.js";

/** @import { Report, Trouble } from "./report.js" */

const POLL_MS = 1000;
const TIMEOUT_MS = 3000;

/** @param {Trouble} trouble */
const keyOf = ({ kind, subject, since }) => `${kind} ${since} ${subject}`;

/** @param {string} name @param {string} state @param {string} verdict @param {string} level */
function showVerdict(name, state, verdict, level) {
  document.title = `${verdict} · ${name}`;
  document.body.dataset.state = state;
  setText(byId("name"), name);
  setText(byId("state"), state);
  for (const id of ["state", "now"]) setLevel(byId(id), level);

  // Not setText(): the verdict must change even while a selection freezes the other texts.
  if (byId("verdict").textContent !== verdict) byId("verdict").textContent = verdict;
}

/** @param {Report} report @param {Clock} clock */
function showTroubles({ name, state, troubles, past_troubles: past }, clock) {
  const verdict =
    troubles.length > 0 ? `${counted(troubles.length, "trouble")} now` : "Nothing is wrong";
  showVerdict(name, state, verdict, troubles.at(0)?.severity ?? "good");

  showEach(byId("troubles"), "trouble", troubles, keyOf, (view, trouble) => {
    const { place, subject, since } = trouble;
    const hasCard = place === "pool" || place === "job";
    setLevel(view, trouble.severity);
    find(view, "a").setAttribute("href", `#${hasCard ? idOf(place, subject) : "server"}`);
    setText(find(view, "a"), trouble.summary);
    setText(
      find(view, ".since"),
      `since ${clock.show(since)} (${age(clock.now - Date.parse(since))})`,
    );
    setText(find(view, "p"), trouble.detail);
  });

  setText(byId("earlier-count"), `${counted(past.length, "earlier trouble")}, now over`);
  showEntries(
    byId("earlier"),
    past.map((trouble) => ({
      key: keyOf(trouble),
      label: `${clock.show(trouble.since)} to ${clock.show(trouble.until ?? "")}`,
      text: `${trouble.summary}\n${trouble.detail}`,
    })),
  );
}

/** @param {Report} report */
function showServer({ listeners, certificates = [], runs, troubles, ...report }) {
  showEntries(
    find(byId("server"), "div"),
    listeners.map(({ protocol, address, tls }) => ({
      key: `${protocol} ${address}`,
      label: protocol,
      text: address + (tls ? ", with TLS" : ""),
    })),
  );

  byId("invitation").hidden = report.try === "";
  byId("needs-token").hidden = !report.needs_token;
  linkToConsole(byId("console"), listeners, "");
  setText(byId("try"), report.try);

  showEntries(
    byId("certificates"),
    certificates.map(({ file, subject, expires, days_left }) => ({
      key: file,
      label: subject,
      text: `${days_left < 0 ? "expired" : `${counted(days_left, "day")} left`} (${expires.slice(0, 10)})`,
      level: troubles.find((one) => one.place === "certificate" && one.subject === file)?.severity,
    })),
  );

  byId("store").hidden = !runs;
  if (!runs) return;
  showFacts(byId("store"), {
    Kept: exact(runs.stored),
    Queued: exact(runs.queued),
    Size: bytes(runs.bytes),
  });
}

/** The place of the worst trouble comes first. Without one, where the server listens does. @param {Trouble[]} troubles */
function orderSections(troubles) {
  const inTrouble = troubles.flatMap(({ place }) =>
    place === "pool" || place === "job" ? `${place}s` : [],
  );
  const order = new Set([
    ...inTrouble,
    ...(inTrouble.length > 0 ? ["pools", "jobs"] : []),
    "server",
    "pools",
    "jobs",
  ]);
  arrange(find(document, "main"), [...order].map(byId));
}

/** @param {Report} report */
function show(report) {
  const clock = new Clock(report.time);
  setText(
    byId("summary"),
    listed([
      counted(report.connections, "connection"),
      `up ${age(report.uptime_s * 1000)}`,
      `version ${report.version}`,
    ]),
  );
  setText(byId("zone"), `Times are the server's (UTC${clock.zone}), as in its log.`);
  byId("silence").hidden = true;
  showTroubles(report, clock);
  showServer(report);
  showPools(report, clock);
  showJobs(report, clock);
  orderSections(report.troubles);
}

/** @param {Report} last */
function showUnreachable({ name, time }) {
  showVerdict(name, "unreachable", "The server is not answering", "critical");
  byId("silence").hidden = false;
  byId("silence").textContent = `What follows is from ${new Clock(time).show(time)}.`;
}

/** @returns {Promise<Report | undefined>} */
async function fetchReport() {
  try {
    const response = await fetch("history", { signal: AbortSignal.timeout(TIMEOUT_MS) });
    return response.ok ? await response.json() : undefined;
  } catch {
    return undefined;
  }
}

/** @param {Report} last */
async function poll(last) {
  const report = await fetchReport();
  setTimeout(poll, POLL_MS, report ?? last);
  if (report) show(report);
  else showUnreachable(last);
}

const first = JSON.parse(byId("report").textContent ?? "");
show(first);
setTimeout(poll, POLL_MS, first);
