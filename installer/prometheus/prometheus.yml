global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: tidepool  # TidepoolDown looks for this name.
    static_configs:
      - targets: ["localhost:7009"]
