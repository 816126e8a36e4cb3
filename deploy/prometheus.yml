global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - rules.yml

alerting:
  alertmanagers:
    - static_configs:
        - targets: [alertmanager:9093]

scrape_configs:
  # The rules and dashboards look for this job name. List each replica, not a load balancer before them.
  - job_name: eigenwatch
    authorization:
      credentials_file: /run/secrets/eigenwatch_token
    static_configs:
      - targets: [eigenwatch:8000]
