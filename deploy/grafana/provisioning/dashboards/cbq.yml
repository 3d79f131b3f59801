apiVersion: 1
providers:
  - name: cbq
    folder: cbq
    type: file
    options:
      path: /etc/grafana/dashboards
