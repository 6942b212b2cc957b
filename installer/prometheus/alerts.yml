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

      - alert: TidepoolJobOverdue
        expr: tidepool_trouble{kind="overdue"}
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A run of job {{ $labels.name }} may be hanging."

      - alert: TidepoolJobFailing
        expr: tidepool_trouble{kind="job_failing"}
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Job {{ $labels.name }} is failing."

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

      - alert: TidepoolLosingLogLines
        expr: tidepool_trouble{kind="losing_log_lines"}
        labels: {severity: warning}
        annotations:
          summary: "Log lines are being dropped: the disk is full or slow."
