package backend

import "github.com/prometheus/client_golang/prometheus"

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("linkcast_"+name, help, labels, nil)
}

var (
	sizeMetric         = describe("store_size_bytes", "Disk space that the embedded store takes.")
	backlogPollsMetric = describe("spool_backlog_polls", "Device polls that wait for the external server.")
	backlogBytesMetric = describe("spool_backlog_bytes", "Size of the polls that wait for the external server.")
	limitMetric        = describe("spool_limit_bytes", "Backlog at which the spool refuses new polls.")
	failingMetric      = describe("spool_failing", "1 if the last write to the external server failed.")
	pollsMetric        = describe("spool_polls_total",
		"Device polls by outcome: delivered, rejected by the server, or refused for lack of room.", "outcome")
)

// Describe implements prometheus.Collector.
func (b *Backend) Describe(out chan<- *prometheus.Desc) { prometheus.DescribeByCollect(b, out) }

// Collect implements prometheus.Collector.
func (b *Backend) Collect(out chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value uint64) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value))
	}
	status := b.Status()
	if b.embedded != nil {
		gauge(sizeMetric, status.EmbeddedBytes)
	}
	s := status.Spool
	if s == nil {
		return
	}
	var failing uint64
	if s.Failure != nil {
		failing = 1
	}
	gauge(backlogPollsMetric, s.BacklogPolls)
	gauge(backlogBytesMetric, s.BacklogBytes)
	gauge(limitMetric, s.MaxBytes)
	gauge(failingMetric, failing)
	for outcome, count := range map[string]uint64{"delivered": s.Delivered, "rejected": s.Rejected, "refused": s.Refused} {
		out <- prometheus.MustNewConstMetric(pollsMetric, prometheus.CounterValue, float64(count), outcome)
	}
}
