package collector

import (
	"testing"

	"linkcast/telemetry"
)

func TestPlaceholderSpeedsAreUnknown(t *testing.T) {
	for _, c := range []struct {
		kind  uint32
		speed uint64
		known bool
	}{{24, 10e6, false}, {131, 100e3, false}, {131, 50e6, true}, {22, 64e3, true}} {
		row := telemetry.Row{Interface: telemetry.Interface{ID: telemetry.InterfaceID{Device: "a", Name: "b"}, Type: c.kind}}
		row.Sample.Set(telemetry.InOctets, 1)
		row.Sample.Set(telemetry.Speed, c.speed)
		chosen, _ := new(poller).choose([]telemetry.Row{row})
		if _, known := chosen[0].Sample.Get(telemetry.Speed); known != c.known {
			t.Errorf("%+v: known is %v", c, known)
		}
	}
}
