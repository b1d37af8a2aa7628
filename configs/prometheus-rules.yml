# Rules for watching linkcast itself. They assume a scrape job named linkcast.
groups:
  - name: linkcast
    rules:
      - alert: LinkcastDown
        expr: up{job="linkcast"} == 0 or absent(up{job="linkcast"})
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: linkcast cannot be scraped, so congestion may come unannounced.
      - alert: LinkcastRoundsStopped
        expr: time() - linkcast_last_round_timestamp_seconds > 4 * linkcast_interval_seconds
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has made no forecast for {{ $value | humanizeDuration }}."
      - alert: LinkcastModelOld
        expr: time() - linkcast_model_trained_timestamp_seconds > 14 * 86400
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.instance }} has used the same model for {{ $value | humanizeDuration }}; see its model page."
      - alert: LinkcastManyDevicesDown
        expr: avg by (job, instance) (linkcast_device_up) < 0.8
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} gets counters from only {{ $value | humanizePercentage }} of its devices."
      - alert: LinkcastCannotDeliver
        expr: linkcast_receiver_waiting_alerts > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot deliver alerts to {{ $labels.receiver }}."
      - alert: LinkcastDiscoveryFailing
        expr: linkcast_discovery_up == 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot read its list of devices from {{ $labels.source }}."
      - alert: LinkcastSpoolFilling
        expr: linkcast_spool_backlog_bytes / linkcast_spool_limit_bytes > 0.25
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot write to its database, and has used {{ $value | humanizePercentage }} of its spool."
      - alert: LinkcastReloadFailed
        expr: linkcast_config_last_reload_successful == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} refused its new config, and runs on the old one."
