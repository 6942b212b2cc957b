// What /history gives, as far as the page uses it. docs/monitoring.md says what each field means.

import type { Stamp } from "../shared/format.js";

export interface Trouble {
  kind: string;
  severity: "warning" | "critical";
  place: "server" | "pool" | "job" | "certificate" | "file" | "key";
  subject: string;
  summary: string;
  detail: string;
  since: Stamp;
  until?: Stamp;
}

export interface Percentiles {
  p50: number;
  p99: number;
}

export type Column =
  | "workers"
  | "busy"
  | "queued"
  | "completed_per_s"
  | "failed_per_s"
  | "refused_per_s"
  | "wait_p99_ms"
  | "run_p99_ms"
  | "oldest_waiting_ms"
  | "oldest_running_ms";

export interface Pool {
  workers: number;
  busy: number;
  queued: number;
  completed: number;
  failed: number;
  refused: number;
  min_workers: number;
  max_workers: number;
  max_queue: number;
  oldest_waiting_ms: number;
  oldest_running_ms: number;
  timeline: Record<Column | "age_s", number[]>;
  minimums: { age_s: number; workers: number }[];
  decisions: { number: number; time: Stamp; from: number; to: number; explanation: string }[];
}

export interface Run {
  number: number;
  started: Stamp;
  ms: number;
  peer: string;
  key: string;
  attempt: number;
}

export interface Schedule {
  cron: string;
  next: Stamp | null;
  last_due: Stamp | null;
  last_state: string | null;
  last_skipped: Stamp | null;
}

export interface Job {
  pool: string;
  warm: boolean;
  ok: number;
  failed: number;
  interrupted: number;
  bad_request: number;
  running: number;
  waiting: number;
  queued: number;
  max_concurrent: number;
  last_stored_state: string | null;
  schedules: Schedule[];
  run_ms: Percentiles;
  processes: number;
  processes_started: number;
  under_way: Run[];
  failures: (Run & { ended: Stamp; why: string })[];
  latest: { number: number; ms: number; ok: boolean }[];
}

export interface Certificate {
  file: string;
  subject: string;
  expires: string;
  days_left: number;
}

export interface Report {
  name: string;
  version: string;
  state: string;
  time: Stamp;
  uptime_s: number;
  connections: number;
  troubles: Trouble[];
  past_troubles: Trouble[];
  listeners: { protocol: string; address: string; tls: boolean }[];
  try: string;
  needs_token: boolean;
  pools: Record<string, Pool>;
  jobs?: Record<string, Job>;
  runs?: { stored: number; queued: number; bytes: number };
  certificates?: Certificate[];
}
