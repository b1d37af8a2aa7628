package agent

import "time"

// Faults are a device's ways of misbehaving. The zero value has none.
type Faults struct {
	// RebootEvery is the mean time between reboots, on the server's clock.
	RebootEvery time.Duration
	// Renumber makes the interfaces swap their ifIndex at each reboot.
	Renumber bool
	// Only32Bit takes away SNMP's 64-bit counters.
	Only32Bit bool
	// Near64BitWrap sets every counter to where it wraps within an hour. When
	// switched on or off, the counters jump with no other sign.
	Near64BitWrap bool
	// Loss is the share of SNMP requests and gNMI updates that go missing.
	Loss float64
	// Delay holds back each answer after its counters were read. It is real
	// time, as timeouts are.
	Delay time.Duration
	// MaxValues, unless 0, makes SNMP answer tooBig when asked for more values.
	MaxValues int
	// Loop makes an SNMP walk go back from an interface table's last row to its first.
	Loop bool
	// Silent makes the device take requests and answer none.
	Silent bool
}
