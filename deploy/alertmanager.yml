# As it stands, alerts show on Alertmanager's page and go nowhere else. Give the receivers a destination.
route:
  receiver: engineers
  group_by: [alertname, monitor]
  repeat_interval: 12h
  routes:
    # Feeds die together, so they share a notification. It waits for the alert of a common cause.
    - receiver: operators
      matchers: [alertname = EigenwatchFeedDead]
      group_by: [alertname]
      group_wait: 1m
      repeat_interval: 4h
    - receiver: operators
      matchers: ['priority =~ "high|medium"']
      group_wait: 5s
      group_interval: 1m
      repeat_interval: 4h

inhibit_rules:
  - source_matchers: ['alertname =~ "EigenwatchMqttDisconnected|EigenwatchCannotStore"']
    target_matchers: [alertname = EigenwatchFeedDead]

receivers:
  - name: operators
    # webhook_configs:
    #   - url: https://pager.example.com/alerts

  - name: engineers
    # email_configs:
    #   - to: process-engineering@example.com
    #     from: eigenwatch@example.com
    #     smarthost: mail.example.com:587
