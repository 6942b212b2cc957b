# The server decides what counts as a trouble. These rules say how long one may last.
groups:
  - name: tidepool
    rules:
      - alert: TidepoolDown
        expr: up{job="tidepool"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer."

      - alert: TidepoolStalled
        expr: tidepool_trouble{kind="stalled"}
        for: 7m
        labels: {severity: critical}
        annotations:
          summary: "Requests wait in pool {{ $labels.pool }}, and none finishes."

      - alert: TidepoolRefusing
        expr: tidepool_trouble{kind="refusing"}
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Pool {{ $labels.pool }} is refusing requests."

      - alert: TidepoolJobCannotStart
        expr: tidepool_trouble{kind="cannot_start"}
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Job {{ $labels.name }} cannot start."

      - alert: TidepoolCannotStoreRuns
        expr: tidepool_trouble{kind="store_failing"}
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Detached runs cannot be stored."

      - alert: TidepoolStoreFull
        expr: tidepool_trouble{kind="store_full"}
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Runs are refused, since unfinished ones fill runs.max_bytes."

      - alert: TidepoolCertificateExpired
        expr: tidepool_trouble{kind="certificate_expired"}
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.file }} has expired."

      - alert: TidepoolNotServing
        expr: tidepool_trouble{kind="not_serving"}
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The server is still paused, draining or stopping."

      - alert: TidepoolRunsHeldBack
        expr: tidepool_trouble{kind="held_back"}
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The queued runs of job {{ $labels.name }} cannot start for now."

      - alert: TidepoolJobOverdue
        expr: tidepool_trouble{kind="overdue"}
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A run of job {{ $labels.name }} may be hanging."

      - alert: TidepoolScheduleFailing
        expr: tidepool_trouble{kind="schedule_failing"}
        labels: {severity: warning}
        annotations:
          summary: "The last scheduled run of job {{ $labels.name }} failed."

      - alert: TidepoolJobFailing
        expr: tidepool_trouble{kind="job_failing"}
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Job {{ $labels.name }} is failing."

      - alert: TidepoolJobGone
        expr: tidepool_trouble{kind="job_gone"}
        labels: {severity: warning}
        annotations:
          summary: "Queued runs failed because job {{ $labels.name }} was removed."

      - alert: TidepoolRequestsFailing
        expr: tidepool_trouble{kind="requests_failing"}
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Most requests in pool {{ $labels.pool }} fail."

      - alert: TidepoolLongWaits
        expr: tidepool_trouble{kind="long_waits"}
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Requests wait more than a second in pool {{ $labels.pool }}."

      - alert: TidepoolJobAtLimit
        expr: tidepool_trouble{kind="at_limit"}
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Calls of job {{ $labels.name }} wait for its max_concurrent."

      - alert: TidepoolScheduleSkipping
        expr: tidepool_trouble{kind="schedule_skipping"}
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Job {{ $labels.name }} skipped a scheduled run, since the last is unfinished."

      - alert: TidepoolTurningAway
        expr: tidepool_trouble{kind="turning_away"}
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Connections are being turned away; the log says why."

      - alert: TidepoolConfigRefused
        expr: tidepool_trouble{kind="config_refused"}
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The saved config is not in force, and the next start may fail on it."

      - alert: TidepoolJobFileRefused
        expr: tidepool_trouble{kind="job_file_refused"}
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.file }} is not in force."

      - alert: TidepoolCertificateRefused
        expr: tidepool_trouble{kind="certificate_refused"}
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.file }} was saved but is not in force."

      - alert: TidepoolCertificateExpiring
        expr: tidepool_trouble{kind="certificate_expiring"}
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.file }} has under 14 days left."

      - alert: TidepoolKeyExpiring
        expr: tidepool_trouble{kind="key_expiring"}
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Key {{ $labels.name }} is in its last 14 days."

      - alert: TidepoolLosingLogLines
        expr: tidepool_trouble{kind="losing_log_lines"}
        labels: {severity: warning}
        annotations:
          summary: "Log lines are being dropped: the disk is full or slow."
