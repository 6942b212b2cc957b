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
        expr: >
          tidepool_pool_backlog > 0
          and increase(tidepool_pool_run_seconds_count[2m]) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Requests wait in pool {{ $labels.pool }}, and none finishes."

      - alert: TidepoolRefusing
        expr: >
          sum without (outcome) (rate(tidepool_pool_requests_total{outcome=~"busy|timeout"}[5m]))
          / sum without (outcome) (rate(tidepool_pool_requests_total[5m])) > 0.01
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Pool {{ $labels.pool }} refuses over 1% of its requests."

      - alert: TidepoolLongWaits
        expr: histogram_quantile(0.99, rate(tidepool_pool_wait_seconds_bucket[5m])) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Over 1% of requests wait more than a second in pool {{ $labels.pool }}."

      - alert: TidepoolConfigRefused
        expr: tidepool_config_in_force == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The saved config is not in force, and the next start may fail on it."

      - alert: TidepoolCannotStoreRuns
        expr: tidepool_run_store_failing == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Detached runs are refused, and queued ones do not start; see tidepool status."

      - alert: TidepoolCertificateExpiring
        expr: tidepool_certificate_time_left_seconds / 86400 < 14
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.file }} has under 14 days left."

      - alert: TidepoolLosingLogLines
        expr: increase(tidepool_log_lines_dropped_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "Log lines are being dropped: the disk is full or slow."
