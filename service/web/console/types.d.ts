// What the api's routes give, as far as the console uses it. docs/http.md describes them.

export type Value = string | number | boolean;

export interface Param {
  type: "text" | "name" | "integer" | "number" | "date" | "flag" | "file";
  required: boolean;
  description: string;
  list?: boolean;
  secret?: boolean;
  min?: number | string;
  max?: number | string;
  choices?: Value[];
  default?: Value | Value[];
}

export interface Schedule {
  cron: string;
  next: string | null;
  last_due: string | null;
  last_state: State | null;
  last_skipped: string | null;
}

export interface Job {
  name: string;
  description: string;
  params: Record<string, Param>;
  stdin: boolean | null;
  max_input_bytes: number;
  schedules: Schedule[];
}

export type State = "queued" | "running" | "ok" | "failed" | "interrupted" | "cancelled";

export interface Attempt {
  state: State;
  started_at: string | null;
  ended_at: string | null;
  exit_code: number | null;
  error: string | null;
}

export interface Run extends Attempt {
  id: string;
  job: string;
  caller: string | null;
  peer: string;
  queued_at: string;
  retry_at: string | null;
  earlier_attempts: Attempt[];
  params: Record<string, Value | Value[] | null> | null;
  files: { name: string; size: number }[];
}

export interface Caller {
  kind: "key" | "token" | "anonymous";
  name: string | null;
}
