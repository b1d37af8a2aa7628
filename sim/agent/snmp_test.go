package agent

import (
	"maps"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"linkcast/collector/snmp"
	"linkcast/telemetry"
)

func TestPollsEqualHistory(t *testing.T) {
	r := newSNMPRig(t)
	var clients []*snmp.Client
	for _, device := range r.Devices {
		clients = append(clients, newCollector(device, snmp.V2c))
	}
	for range 8 {
		polled := map[telemetry.InterfaceID]telemetry.Row{}
		for _, client := range clients {
			maps.Copy(polled, poll(t, client))
		}
		for series, err := range r.fleet.History(r.clock.millis(), r.clock.millis(), time.Minute) {
			if err != nil {
				t.Fatal(err)
			}
			got := polled[series.Interface.ID]
			got.Sample.Clear(telemetry.Boot)
			if want := (telemetry.Row{Interface: series.Interface, Sample: series.Samples[0]}); got != want {
				t.Fatal(cmp.Diff(want, got))
			}
		}
		r.clock.advance(5 * time.Minute)
	}
}
