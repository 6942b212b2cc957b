R"js(
"use strict";
// Text from the server enters the page only as text nodes.

const POLL_MS = 1000;
const TIMEOUT_MS = 3000;
const DECISIONS_SHOWN = 6;
const SAME_MOVE_S = 3;  // Steps for one reason that are this close together are shown as one.
const LONGEST_POINT_S = 2;  // Points further apart than this have an idle stretch between them.

const NOTICES = {
  running: "",
  paused: "Paused: new connections are turned away, and existing ones go on.",
  draining: "Draining: about to stop, and still serving.",
  stopping: "Stopping: finishing accepted work and taking no more.",
};

const compact = new Intl.NumberFormat("en", {notation: "compact", maximumSignificantDigits: 3});
const amount = (value) => compact.format(value);
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

function latency(ms) {
  if (ms >= 1000) return `${amount(ms / 1000)} s`;
  return ms >= 1 || ms === 0 ? `${amount(ms)} ms` : `${amount(ms * 1000)} \u00b5s`;
}

function duration(seconds) {
  const units = [[86400, "d"], [3600, "h"], [60, "min"]];
  const [size, unit] = units.find(([size]) => seconds >= 2 * size) ?? [1, "s"];
  return `${Math.floor(seconds / size)} ${unit}`;
}

// Each series is a column of the timeline, with its label.
const CHARTS = [
  {title: "Workers", format: amount, series: {workers: "threads", busy: "busy"}},
  {title: "Backlog", format: amount, series: {queued: "waiting"}},
  {title: "Throughput", format: amount, series: {completed_per_s: "per second"}},
  {title: "Latency p99", format: latency, series: {run_p99_ms: "run", wait_p99_ms: "wait"}},
];

const byId = (id) => document.getElementById(id);
const fromTemplate = (id) => byId(id).content.firstElementChild.cloneNode(true);

function element(tag, text, className = "") {
  return Object.assign(document.createElement(tag), {textContent: text, className});
}

// [age, value] pairs, oldest first. The server records nothing while a pool is idle at its
// minimum size, so those stretches are filled in here.
function pointsOf(pool, column, oldest) {
  const idle = column === "workers" ? pool.min_workers : 0;
  const points = [];
  let previous = oldest;
  pool.timeline.age_s.forEach((age, i) => {
    if (age > oldest) return;
    if (previous - age > LONGEST_POINT_S) points.push([previous, idle], [age + 1, idle]);
    points.push([age, pool.timeline[column][i]]);
    previous = Math.max(age - 0.5, 0);
  });
  if (previous > LONGEST_POINT_S || points.length === 0) points.push([previous, idle]);
  // Busy and queued are peaks, so a lower reading at this instant is not yet a fall.
  const latest = Math.max(pool[column] ?? 0, points.at(-1)[1]);
  points.push([0, column === "workers" ? pool.workers : latest]);
  return points;
}

// A round number, whose half is round too.
function axisTop(peak) {
  if (peak === 0) return 2;
  const power = 10 ** Math.floor(Math.log10(peak));
  return [2, 4, 6, 8, 10].map((step) => step * power).find((top) => top >= peak);
}

function chartView(chart, pool, uptime) {
  const span = Math.min(Math.max(Math.ceil(uptime / 60), 1), 5) * 60;
  const lines = Object.entries(chart.series).map(([column, label]) => (
    {label, points: pointsOf(pool, column, Math.min(span, uptime))}));
  const top = axisTop(Math.max(...lines.flatMap(({points}) => points.map(([, value]) => value))));

  const view = fromTemplate("chart");
  const svg = view.querySelector("svg");
  view.querySelector("h3").textContent = chart.title;
  svg.setAttribute("aria-label", `${chart.title} over the last ${span / 60} min`);
  view.querySelector(".x-axis span").textContent = `${span / 60} min ago`;
  const [highest, middle] = view.querySelectorAll(".y-axis span");
  highest.textContent = chart.format(top);
  middle.textContent = chart.format(top / 2);

  lines.forEach(({label, points}, i) => {
    const path = document.createElementNS(svg.namespaceURI, "path");
    const corners = points.map(([age, value]) => [100 - 100 * age / span, 100 - 100 * value / top]);
    path.setAttribute("d", `M${corners.join("L")}`);
    path.classList.add(`series-${i}`);
    svg.append(path);
    const latest = `${chart.format(points.at(-1)[1])} ${label}`;
    view.querySelector("figcaption").append(element("span", latest, `series-${i}`));
  });
  return view;
}

function movesOf(decisions) {
  const moves = [];
  for (const step of decisions) {
    const last = moves.at(-1);
    const continues = last?.reason === step.reason && last.to === step.from &&
                      last.age_s - step.age_s <= SAME_MOVE_S;
    moves.push(continues ? {...step, from: moves.pop().from} : step);
  }
  return moves;
}

function decisionView({age_s, from, to, explanation}) {
  const change = `${to > from ? "Grew" : "Shrank"} from ${from} to ${counted(to, "worker")}`;
  const view = element("li", "");
  view.append(element("time", `${duration(age_s)} ago`),
              element("span", `${change}: ${explanation}.`));
  return view;
}

function poolView(name, pool, uptime) {
  const fixed = pool.min_workers === pool.max_workers;
  const view = fromTemplate("pool");
  view.querySelector("h2").textContent = name;
  view.querySelector(".totals").textContent = [
    (fixed ? "" : `${pool.min_workers} to `) + counted(pool.max_workers, "worker"),
    `${pool.completed.toLocaleString("en")}\u00a0completed`,
    `${pool.refused.toLocaleString("en")}\u00a0refused`,
  ].join(" \u00b7 ");
  view.querySelector(".charts").append(...CHARTS.map((chart) => chartView(chart, pool, uptime)));

  const decisions = movesOf(pool.decisions).slice(-DECISIONS_SHOWN).reverse().map(decisionView);
  const none = element("li", fixed ? "None: the size is fixed." : "None yet.", "none");
  view.querySelector(".decisions").append(...(decisions.length > 0 ? decisions : [none]));
  return view;
}

// Leaves unchanged text alone, so that it stays selected and is announced only once.
function setText(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

function showState(state, notice) {
  document.body.dataset.state = state;
  document.title = `${byId("name").textContent}: ${state}`;
  setText("state", state);
  setText("notice", notice);
}

function lifeOf({days_left}) {
  return days_left < 0 ? "has expired" : `has ${counted(days_left, "day")} left`;
}

function warningOf(certificate) {
  if (certificate.error) return `The saved certificate is not in force: ${certificate.error}.`;
  return certificate.days_left < 14 && `${certificate.file} ${lifeOf(certificate)}.`;
}

let lastHeard;

function show(server) {
  lastHeard = new Date();
  const certificates = server.certificates ?? [];
  setText("name", server.name);
  setText("summary", [
    counted(server.connections, "connection"),
    `up ${duration(server.uptime_s)}`,
    `version ${server.version}`,
    ...certificates.map(one => `${one.subject} ${lifeOf(one)}`),
  ].join(" \u00b7 "));
  showState(server.state, NOTICES[server.state]);
  setText("reload-error",
          server.reload_error ? `The saved config is not in force: ${server.reload_error}` : "");
  setText("store-error", server.runs?.error ? `The server ${server.runs.error}` : "");
  setText("certificates", certificates.map(warningOf).filter(Boolean).join(" "));
  byId("pools").replaceChildren(
    ...Object.entries(server.pools).map(([name, pool]) => poolView(name, pool, server.uptime_s)));
}

async function poll() {
  try {
    const response = await fetch("history", {signal: AbortSignal.timeout(TIMEOUT_MS)});
    show(await response.json());
  } catch {
    const since = lastHeard.toLocaleTimeString();
    showState("unreachable", `The server is not answering. These figures are from ${since}.`);
  }
  setTimeout(poll, POLL_MS);
}

show(JSON.parse(byId("history").textContent));
setTimeout(poll, POLL_MS);
)js"
