global:
  scrape_interval: 15s

scrape_configs:
  - job_name: eigenwatch
    authorization:
      credentials_file: /run/secrets/eigenwatch_token
    static_configs:
      - targets: [eigenwatch:8000]
