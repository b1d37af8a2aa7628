# A complete config. reference.yml shows every other key.
data_dir: ./data
listen: 127.0.0.1:9742
interval: 5m
credentials:
  lab: {version: 2c, community: "${SNMP_COMMUNITY}"}
devices:
  - {name: spine2, address: "192.0.2.2:161", protocol: snmp, credentials: lab}
