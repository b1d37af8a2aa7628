# For a network that snmp_exporter already polls: no devices and no credentials.
data_dir: ./data
prometheus:
  url: http://localhost:9090
receivers:
  - {type: alertmanager, url: "http://localhost:9093"}
