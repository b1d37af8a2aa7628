# Every key is shown in /usr/share/doc/linkcast/configs/reference.yml.
# After a change: systemctl reload linkcast
data_dir: /var/lib/linkcast
listen: 127.0.0.1:9742
interval: 5m

# Set SNMP_COMMUNITY in /etc/linkcast/environment, and restart.
#credentials:
#  switches: {version: 2c, community: "${SNMP_COMMUNITY}"}
#devices:
#  - {name: spine2, address: 192.0.2.2, credentials: switches}
