package collector

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"linkcast/telemetry"
)

// BitRate is in bit/s, and written like 10G, 2.5 Gbps or 500Mbit/s.
type BitRate float64

// A capital B is left out on purpose, since it may mean bytes.
var bitRateForm = regexp.MustCompile(`^([0-9_]*\.?[0-9]+(?:[eE]\+?[0-9]+)?) *([kKmMgGtT]?)(?:b|bits?|bps|b/s|[bB]its?/s(?:ec)?)?$`)

// UnmarshalText reads a rate. Prefixes are powers of 1000.
func (r *BitRate) UnmarshalText(text []byte) error {
	if parts := bitRateForm.FindStringSubmatch(strings.TrimSpace(string(text))); parts != nil {
		value, err := strconv.ParseFloat(strings.ReplaceAll(parts[1], "_", ""), 64)
		value *= math.Pow(1000, float64(strings.Index(" KMGT", strings.ToUpper(parts[2]))))
		if err == nil && value >= 1000 && value <= 1e16 {
			*r = BitRate(math.Round(value))
			return nil
		}
	}
	return fmt.Errorf("capacity %q is not a rate of 1 kbit/s or more, written like 10G, 2.5Gbps or 500Mbit/s", text)
}

// Capacity replaces the speed that interfaces report, as for a shaped or leased line.
type Capacity struct {
	Device    telemetry.Pattern `yaml:"device"`
	Interface telemetry.Pattern `yaml:"interface"`
	Both      BitRate           `yaml:"capacity"`
	In        BitRate           `yaml:"in"`
	Out       BitRate           `yaml:"out"`
}

// Validate checks that the override says where it applies, and what.
func (c Capacity) Validate() error {
	if c.Interface.String() == "" {
		return errors.New("a capacity needs an interface; write .* for all")
	}
	if c.Both == 0 && c.In == 0 && c.Out == 0 {
		return errors.New("give capacity, in or out")
	}
	return nil
}

// CapacityFunc returns a function that gives a link's configured capacity in
// bit/s, or 0 where there is none. The first override that covers the link wins.
func (c Config) CapacityFunc() func(telemetry.LinkID) float64 {
	own := map[string][]Capacity{}
	for _, device := range c.Devices {
		own[device.name()] = device.Capacities
	}
	return func(link telemetry.LinkID) float64 {
		for _, overrides := range [...][]Capacity{own[link.Device], c.Capacities} {
			for _, o := range overrides {
				rate := cmp.Or([...]BitRate{telemetry.In: o.In, telemetry.Out: o.Out}[link.Direction], o.Both)
				if rate != 0 && matchesName(o.Device, link.Device) && matchesName(o.Interface, link.Interface) {
					return float64(rate)
				}
			}
		}
		return 0
	}
}
