R"css(
:root {
  color-scheme: light dark;
  --page: #f3f5f7; --card: #fff; --text: #17212b; --quiet: #566370; --rule: #d9dfe5;
  --first: #0b6bcb; --second: #b85200; --good: #1a7a3c; --warning: #8a5a00; --bad: #bb2124;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #10151a; --card: #1a222a; --text: #e5eaef; --quiet: #9aa7b4; --rule: #323e4a;
    --first: #62b0ff; --second: #ffab5e; --good: #5fd084; --warning: #f2c14e; --bad: #ff8582;
  }
}

body {
  max-width: 90rem; margin: 0 auto; padding: 1rem;
  background: var(--page); color: var(--text);
  font: 15px/1.45 system-ui, sans-serif; font-variant-numeric: tabular-nums;
  overflow-wrap: anywhere;
}
h1, h2, h3, p, figure, ol { margin: 0; padding: 0; }
h1 { font-size: 1.5rem; }
h2 { font-size: 1.2rem; }
h3 { font-size: 1em; }
a { color: var(--first); }
header { display: flex; flex-wrap: wrap; align-items: baseline; gap: 0.25rem 0.75rem; }
nav { display: flex; gap: 0.75rem; margin-left: auto; }
#summary, .totals, .x-axis, .y-axis, time, .none { color: var(--quiet); }

body { --state: var(--warning); }
body[data-state="running"] { --state: var(--good); }
body[data-state="unreachable"], #reload-error, #store-error { --state: var(--bad); }
body[data-state="unreachable"] main { opacity: 0.55; filter: grayscale(1); }
#state, .banner { background: var(--state); color: var(--card); font-weight: 600; }
#state { padding: 0 0.6rem; border-radius: 1rem; }
.banner { margin-top: 1rem; padding: 0.75rem 1rem; border-radius: 0.5rem; }
.banner:empty { display: none; }

section {
  margin-top: 1rem; padding: 1rem;
  background: var(--card); border: 1px solid var(--rule); border-radius: 0.5rem;
}
.charts { display: grid; grid-template-columns: repeat(4, 1fr); gap: 1rem 1.5rem; margin: 1rem 0; }
@media (max-width: 75rem) { .charts { grid-template-columns: 1fr 1fr; } }
@media (max-width: 40rem) { .charts { grid-template-columns: 1fr; } }

figure { display: flex; flex-direction: column; justify-content: space-between; min-width: 0; }
figcaption { display: flex; flex-wrap: wrap; align-items: baseline; gap: 0 0.75rem; }
figcaption h3 { width: 100%; }
figcaption span { font-size: 0.85rem; }
.plot { display: grid; grid-template-columns: 2.9rem 1fr; gap: 0.2rem 0.4rem; margin-top: 0.75rem; }
.x-axis, .y-axis { display: flex; justify-content: space-between; font-size: 0.75rem; }
.x-axis { grid-column: 2; }
.y-axis { flex-direction: column; align-items: end; margin: -0.7em 0; white-space: nowrap; }
svg { width: 100%; height: 7.5rem; overflow: visible; }
path {
  fill: none; stroke: currentColor; stroke-width: 2; stroke-linejoin: round;
  vector-effect: non-scaling-stroke;
}
.grid { color: var(--rule); stroke-width: 1; }
.series-0 { color: var(--first); }
.series-1 { color: var(--second); }
path.series-1 { stroke-dasharray: 4 3; }
span.series-0::before, span.series-1::before {
  content: ""; display: inline-block; width: 0.9em; margin: 0 0.3em 0.3em 0; border-top: 2px solid;
}
span.series-1::before { border-top-style: dashed; }

.decisions li { display: flex; gap: 0.75rem; }
time { flex: 0 0 6.5rem; }
@media (max-width: 40rem) { .decisions li { flex-direction: column; gap: 0; } time { flex: none; } }
)css"
