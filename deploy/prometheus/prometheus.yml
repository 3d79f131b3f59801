global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - rules.yml

# To be paged by Alertmanager instead of by Grafana, name it here.
alerting:
  alertmanagers:
    - static_configs:
        - targets: []

scrape_configs:
  - job_name: cbq # CbqScrapeLost goes by this name.
    static_configs:
      - targets: ["127.0.0.1:9477"]
