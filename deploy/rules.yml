# Every replica reports the same state of the database, so these take the max, never the sum.
# The alarms' delays are the monitor's own, so the rules for alarms add none.
groups:
  - name: eigenwatch-alarms
    rules:
      # While no replica answers, the last known alarms stand: nobody may be told that they are resolved.
      - record: monitor:eigenwatch_alarms_notifiable:max
        expr: |
          max by (monitor, kind, subject, priority) (eigenwatch_alarms_notifiable)
          or (monitor:eigenwatch_alarms_notifiable:max unless on () up{job="eigenwatch"} == 1)

      - alert: EigenwatchProcessAlarm
        expr: monitor:eigenwatch_alarms_notifiable:max{kind="process"}
        annotations:
          summary: "{{ $labels.monitor }} is operating abnormally."
          tags: &culprits >-
            {{ range $n, $tag := printf
            `sort_desc(max by (tag) (eigenwatch_contribution_ratio{monitor=%q, kind=%q, subject=%q}))`
            $labels.monitor $labels.kind $labels.subject | query }}{{ if $n }}, {{ end }}{{ $tag.Labels.tag }}{{ end }}

      - alert: EigenwatchDriftAlarm
        expr: monitor:eigenwatch_alarms_notifiable:max{kind="drift"}
        annotations:
          summary: "{{ $labels.monitor }} has drifted out of its trained range. Mend the cause, or accept it as normal."
          tags: *culprits

      - alert: EigenwatchSensorAlarm
        expr: monitor:eigenwatch_alarms_notifiable:max{kind="sensor"}
        annotations:
          summary: "A sensor of {{ $labels.monitor }} has failed."
          tags: *culprits

      - alert: EigenwatchFeedDead
        expr: monitor:eigenwatch_alarms_notifiable:max{kind="feed"}
        annotations:
          summary: "{{ $labels.monitor }} is unwatched: its samples have stopped, or are all late."

      # A fault also makes samples exceed, so this waits for longer than most faults are left standing.
      # last_over_time keeps a failed scrape from starting the wait again.
      - alert: EigenwatchModelStale
        expr: |
          max by (monitor) (last_over_time(eigenwatch_model_stale[10m])) == 1
          unless max by (monitor) (last_over_time(eigenwatch_out_of_service[10m])) == 1
        for: 6h
        labels:
          priority: low
        annotations:
          summary: "The model of {{ $labels.monitor }} no longer fits. Retrain it on recent normal operation."

  - name: eigenwatch-service
    rules:
      - alert: EigenwatchDown
        expr: absent(up{job="eigenwatch"} == 1)
        for: 1m
        labels:
          priority: high
        annotations:
          summary: Eigenwatch or its database does not answer, or it refuses the token of Prometheus.

      - alert: EigenwatchReplicaDown
        expr: up{job="eigenwatch"} == 0 and on () up{job="eigenwatch"} == 1
        for: 5m
        labels:
          priority: low
        annotations:
          summary: "The replica {{ $labels.instance }} does not answer."

      - alert: EigenwatchCannotStore
        expr: max(max_over_time(eigenwatch_unstored[5m])) == 1
        labels:
          priority: high
        annotations:
          summary: Eigenwatch cannot store samples. Check its database, and the room on the disk.

      # One refusal leaves the window before the wait is over; a collector that is always refused does not.
      - alert: EigenwatchBatchesRefused
        expr: sum by (status) (increase(eigenwatch_refused_batches_total[5m])) > 0
        for: 6m
        labels:
          priority: medium
        annotations:
          summary: "Eigenwatch keeps refusing batches with {{ $labels.status }}. The replies have the cause."

      # It outlasts the feed alarms that it caused, which Alertmanager holds back meanwhile.
      - alert: EigenwatchMqttDisconnected
        expr: max(eigenwatch_mqtt_connected) == 0
        for: 1m
        keep_firing_for: 5m
        labels:
          priority: high
        annotations:
          summary: Eigenwatch is not connected to the MQTT broker. Its log has the cause.

      - alert: EigenwatchMqttEventsStuck
        expr: max(eigenwatch_mqtt_unpublished_events) > 0 and max(eigenwatch_mqtt_connected) == 1
        for: 10m
        labels:
          priority: medium
        annotations:
          summary: Events are waiting for the MQTT broker. Check that Eigenwatch may publish there.

      - alert: EigenwatchMqttMessagesRefused
        expr: sum(increase(eigenwatch_mqtt_messages_total{outcome="refused"}[15m])) > 0
        labels:
          priority: low
        annotations:
          summary: Eigenwatch has refused MQTT messages. Its log has the topics and the causes.

      - alert: EigenwatchSourceDown
        expr: max by (source) (eigenwatch_source_connected) == 0 or max by (source) (eigenwatch_source_failing) == 1
        for: 2m
        labels:
          priority: high
        annotations:
          summary: "The source {{ $labels.source }} is disconnected or fails. GET /v1/sources has the cause."

      - alert: EigenwatchSourceBehind
        expr: min by (source) (eigenwatch_source_lag_seconds) > 3600 and max by (source) (eigenwatch_source_connected) == 1
        for: 15m
        labels:
          priority: medium
        annotations:
          summary: "The newest samples of the source {{ $labels.source }} are over an hour old. Check what writes to it."

      - alert: EigenwatchNotificationsFailing
        expr: max by (route, target) (eigenwatch_notification_failing) == 1
        for: 5m
        labels:
          priority: high
        annotations:
          summary: "Notifications do not reach {{ $labels.target }} of the route {{ $labels.route }}. GET /v1/notifications has the cause."
