# For `promtool test rules`. Each series has a value a minute.
rule_files: [../../deploy/rules.yml]

tests:
  - name: an alarm fires once however many replicas report it, with its tags in order
    interval: 1m
    input_series:
      - {series: 'up{job="eigenwatch", instance="a"}', values: 1x5}
      - series: eigenwatch_alarms_notifiable{instance="a", monitor="kiln", kind="process", priority="high"}
        values: _ 1 1 stale
      - series: eigenwatch_alarms_notifiable{instance="b", monitor="kiln", kind="process", priority="high"}
        values: _ 1 1 stale
      - {series: 'eigenwatch_contribution_ratio{monitor="kiln", kind="process", tag="FI-1"}', values: 0.2x5}
      - {series: 'eigenwatch_contribution_ratio{monitor="kiln", kind="process", tag="TI-2"}', values: 0.7x5}
      - {series: 'eigenwatch_contribution_ratio{monitor="mill", kind="process", tag="PI-3"}', values: 0.9x5}
    alert_rule_test:
      - {eval_time: 0m, alertname: EigenwatchProcessAlarm}
      - eval_time: 1m
        alertname: EigenwatchProcessAlarm
        exp_alerts:
          - exp_labels: {monitor: kiln, kind: process, priority: high}
            exp_annotations: {summary: kiln is operating abnormally., tags: "TI-2, FI-1"}
      - {eval_time: 1m, alertname: EigenwatchFeedDead}
      - {eval_time: 1m, alertname: EigenwatchSensorAlarm}
      - {eval_time: 3m, alertname: EigenwatchProcessAlarm}

  - name: two alarms of a kind are two alerts, each with its own tags
    interval: 1m
    input_series:
      - {series: 'eigenwatch_alarms_notifiable{monitor="kiln", kind="process", priority="high"}', values: 1x1}
      - series: eigenwatch_alarms_notifiable{monitor="kiln", kind="process", subject="2", priority="high"}
        values: 1x1
      - {series: 'eigenwatch_contribution_ratio{monitor="kiln", kind="process", tag="FI-1"}', values: 0.9x1}
      - {series: 'eigenwatch_contribution_ratio{monitor="kiln", kind="process", subject="2", tag="TI-2"}', values: 0.8x1}
    alert_rule_test:
      - eval_time: 1m
        alertname: EigenwatchProcessAlarm
        exp_alerts:
          - exp_labels: {monitor: kiln, kind: process, priority: high}
            exp_annotations: {summary: kiln is operating abnormally., tags: FI-1}
          - exp_labels: {monitor: kiln, kind: process, subject: "2", priority: high}
            exp_annotations: {summary: kiln is operating abnormally., tags: TI-2}

  - name: drift is an alert of its own, of low priority, that names its tag
    interval: 1m
    input_series:
      - {series: 'up{job="eigenwatch", instance="a"}', values: 1x5}
      - series: eigenwatch_alarms_notifiable{monitor="kiln", kind="drift", subject="TI-2", priority="low"}
        values: 1 1 stale
      - {series: 'eigenwatch_contribution_ratio{monitor="kiln", kind="drift", subject="TI-2", tag="TI-2"}', values: 1x1}
      - {series: 'eigenwatch_contribution_ratio{monitor="kiln", kind="process", tag="FI-1"}', values: 1x1}
    alert_rule_test:
      - eval_time: 1m
        alertname: EigenwatchDriftAlarm
        exp_alerts:
          - exp_labels: {monitor: kiln, kind: drift, subject: TI-2, priority: low}
            exp_annotations:
              summary: kiln has drifted out of its trained range. Mend the cause, or accept it as normal.
              tags: TI-2
      - {eval_time: 1m, alertname: EigenwatchProcessAlarm}
      - {eval_time: 3m, alertname: EigenwatchDriftAlarm}

  - name: alarms stand while the service is down, and end when it says so
    interval: 1m
    input_series:
      - {series: 'up{job="eigenwatch", instance="a"}', values: 1 0x19 1x5}
      - {series: 'eigenwatch_alarms_notifiable{monitor="kiln", kind="feed", priority="medium"}', values: 1 stale}
      - series: eigenwatch_alarms_notifiable{monitor="mill", kind="sensor", priority="medium"}
        values: 1 stale
      - {series: 'eigenwatch_contribution_ratio{monitor="mill", kind="sensor", tag="PI-3"}', values: 1 stale}
    alert_rule_test:
      - eval_time: 0m
        alertname: EigenwatchSensorAlarm
        exp_alerts:
          - exp_labels: {monitor: mill, kind: sensor, priority: medium}
            exp_annotations: {summary: A sensor of mill has failed., tags: PI-3}
      - {eval_time: 1m, alertname: EigenwatchDown}
      - eval_time: 2m
        alertname: EigenwatchDown
        exp_alerts:
          - exp_labels: {priority: high}
            exp_annotations:
              summary: Eigenwatch or its database does not answer, or it refuses the token of Prometheus.
      - {eval_time: 20m, alertname: EigenwatchReplicaDown}
      - eval_time: 20m
        alertname: EigenwatchFeedDead
        exp_alerts:
          - exp_labels: {monitor: kiln, kind: feed, priority: medium}
            exp_annotations: {summary: "kiln is unwatched: its samples have stopped, or are all late."}
      - {eval_time: 21m, alertname: EigenwatchFeedDead}
      - {eval_time: 21m, alertname: EigenwatchDown}

  - name: one replica of two is not the service
    interval: 1m
    input_series:
      - {series: 'up{job="eigenwatch", instance="a"}', values: 1x9}
      - {series: 'up{job="eigenwatch", instance="b"}', values: 0x9}
    alert_rule_test:
      - {eval_time: 9m, alertname: EigenwatchDown}
      - eval_time: 9m
        alertname: EigenwatchReplicaDown
        exp_alerts:
          - exp_labels: {job: eigenwatch, instance: b, priority: low}
            exp_annotations: {summary: The replica b does not answer.}

  - name: a model is stale after six hours in service, a failed scrape notwithstanding
    interval: 1m
    input_series:
      - {series: 'eigenwatch_model_stale{monitor="kiln"}', values: 1x100 stale 1x300}
      - {series: 'eigenwatch_model_stale{monitor="mill"}', values: 1x400}
      - {series: 'eigenwatch_out_of_service{monitor="mill"}', values: 1x400}
      - {series: 'eigenwatch_model_stale{monitor="dryer"}', values: 1x200 0x200}
    alert_rule_test:
      - {eval_time: 5h59m, alertname: EigenwatchModelStale}
      - eval_time: 6h1m
        alertname: EigenwatchModelStale
        exp_alerts:
          - exp_labels: {monitor: kiln, priority: low}
            exp_annotations: {summary: The model of kiln no longer fits. Retrain it on recent normal operation.}

  - name: the broker is away, then takes no events; a message is refused
    interval: 1m
    input_series:
      - {series: eigenwatch_mqtt_connected, values: 1 0x14 1x30}
      - {series: eigenwatch_mqtt_unpublished_events, values: 0 3x45}
      - {series: 'eigenwatch_mqtt_messages_total{outcome="accepted"}', values: 0+60x45}
      - {series: 'eigenwatch_mqtt_messages_total{outcome="refused"}', values: 0x19 1x25}
    alert_rule_test:
      - {eval_time: 1m, alertname: EigenwatchMqttDisconnected}
      - eval_time: 15m
        alertname: EigenwatchMqttDisconnected
        exp_alerts:
          - exp_labels: {priority: high}
            exp_annotations: {summary: Eigenwatch is not connected to the MQTT broker. Its log has the cause.}
      - {eval_time: 15m, alertname: EigenwatchMqttEventsStuck}
      - eval_time: 27m
        alertname: EigenwatchMqttEventsStuck
        exp_alerts:
          - exp_labels: {priority: medium}
            exp_annotations:
              summary: Events are waiting for the MQTT broker. Check that Eigenwatch may publish there.
      - {eval_time: 19m, alertname: EigenwatchMqttMessagesRefused}
      - eval_time: 20m
        alertname: EigenwatchMqttMessagesRefused
        exp_alerts:
          - exp_labels: {priority: low}
            exp_annotations:
              summary: Eigenwatch has refused MQTT messages. Its log has the topics and the causes.
      - {eval_time: 40m, alertname: EigenwatchMqttMessagesRefused}

  - name: a full disk fires once for all monitors and replicas
    interval: 1m
    input_series:
      - {series: 'eigenwatch_unstored{instance="a", monitor="kiln"}', values: 0 0 1 1 0x10}
      - {series: 'eigenwatch_unstored{instance="b", monitor="mill"}', values: 0 0 1 1 0x10}
    alert_rule_test:
      - {eval_time: 1m, alertname: EigenwatchCannotStore}
      - eval_time: 2m
        alertname: EigenwatchCannotStore
        exp_alerts:
          - exp_labels: {priority: high}
            exp_annotations:
              summary: Eigenwatch cannot store samples. Check its database, and the room on the disk.
      - {eval_time: 10m, alertname: EigenwatchCannotStore}

  - name: batches that keep being refused fire, and a single one does not
    interval: 1m
    input_series:
      - {series: 'eigenwatch_refused_batches_total{status="422"}', values: 0+1x12 12x10}
      - {series: 'eigenwatch_refused_batches_total{status="503"}', values: 0 1x22}
    alert_rule_test:
      - eval_time: 7m
        alertname: EigenwatchBatchesRefused
        exp_alerts:
          - exp_labels: {priority: medium, status: "422"}
            exp_annotations: {summary: Eigenwatch keeps refusing batches with 422. The replies have the cause.}
      - {eval_time: 18m, alertname: EigenwatchBatchesRefused}

  - name: a target that keeps failing fires once for all replicas, and one that soon recovers does not
    interval: 1m
    input_series:
      - {series: 'eigenwatch_notification_failing{instance="a", route="shift", target="mail"}', values: 0 1x7 0}
      - {series: 'eigenwatch_notification_failing{instance="b", route="shift", target="mail"}', values: 0 1x7 0}
      - {series: 'eigenwatch_notification_failing{instance="a", route="shift", target="chat"}', values: 0x4 1 1 0x3}
    alert_rule_test:
      - eval_time: 6m
        alertname: EigenwatchNotificationsFailing
        exp_alerts:
          - exp_labels: {priority: high, route: shift, target: mail}
            exp_annotations:
              summary: Notifications do not reach mail of the route shift. GET /v1/notifications has the cause.
      - {eval_time: 9m, alertname: EigenwatchNotificationsFailing}

  - name: a source that is down, and one that nothing writes to
    interval: 1m
    input_series:
      - {series: 'eigenwatch_source_connected{source="plc", type="opcua"}', values: 1 0x4 1x20}
      - {series: 'eigenwatch_source_connected{source="pi", type="sql"}', values: 1x25}
      - {series: 'eigenwatch_source_lag_seconds{source="plc", type="opcua"}', values: 1x25}
      - {series: 'eigenwatch_source_lag_seconds{source="pi", type="sql"}', values: 3600+60x25}
    alert_rule_test:
      - {eval_time: 2m, alertname: EigenwatchSourceDown}
      - eval_time: 4m
        alertname: EigenwatchSourceDown
        exp_alerts:
          - exp_labels: {priority: high, source: plc}
            exp_annotations:
              summary: The source plc is disconnected or fails. GET /v1/sources has the cause.
      - {eval_time: 7m, alertname: EigenwatchSourceDown}
      - {eval_time: 10m, alertname: EigenwatchSourceBehind}
      - eval_time: 20m
        alertname: EigenwatchSourceBehind
        exp_alerts:
          - exp_labels: {priority: medium, source: pi}
            exp_annotations:
              summary: The newest samples of the source pi are over an hour old. Check what writes to it.
