apiVersion: 1

providers:
  - name: Eigenwatch
    folder: Eigenwatch
    type: file
    options:
      path: /etc/grafana/dashboards
