package alerting

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"linkcast/telemetry"
)

// Policy is the operator's settings for alerts. Its zero value is the defaults.
type Policy struct {
	Limits       `yaml:",inline"`
	Groups       []Group         `yaml:"groups"`
	Maintenance  []Window        `yaml:"maintenance"`
	Disable      []Kind          `yaml:"disable"`
	Severity     map[Kind]string `yaml:"severity"`
	MaxPerDevice int             `yaml:"max_per_device"`
	MaxTotal     int             `yaml:"max_total"`
}

// Limits is a Rule in which unset values are inherited.
type Limits struct {
	Threshold telemetry.Share `yaml:"threshold"`
	Hold      time.Duration   `yaml:"hold"`
	Chance    telemetry.Share `yaml:"chance"`
}

// Group gives some links their own limits.
type Group struct {
	telemetry.Selector `yaml:",inline"`
	Limits             `yaml:",inline"`
}

// How many alerts of one kind are sent at a time, unless the policy says otherwise.
const (
	defaultMaxPerDevice = 3
	defaultMaxTotal     = 50
)

// Validate checks the settings outside groups and windows.
func (p *Policy) Validate() error {
	if p.MaxPerDevice < 0 || p.MaxTotal < 0 {
		return errors.New("max_per_device and max_total must be positive")
	}
	return p.Limits.Validate()
}

// Validate checks that the hold time fits in the hour that is forecast.
func (l Limits) Validate() error {
	if l.Hold < 0 || l.Hold > time.Hour {
		return fmt.Errorf("hold is %s, but must lie between 0 and 1h", l.Hold)
	}
	return nil
}

func (l Limits) over(inherited Rule) Rule {
	inherited.Threshold = cmp.Or(float64(l.Threshold), inherited.Threshold)
	inherited.Hold = cmp.Or(l.Hold, inherited.Hold)
	inherited.Chance = cmp.Or(float64(l.Chance), inherited.Chance)
	return inherited
}

// Rule returns the rule of an interface's links. The first group that selects it applies.
func (p *Policy) Rule(i *telemetry.Interface) Rule {
	rule := p.over(DefaultRule)
	for g := range p.Groups {
		if p.Groups[g].Selects(i) {
			return p.Groups[g].over(rule)
		}
	}
	return rule
}

func (p *Policy) enabled(kind Kind) bool { return !slices.Contains(p.Disable, kind) }

// severity is below paging by default: a forecast is no reason to wake anyone.
func (p *Policy) severity(kind Kind) string {
	if kind == CongestionExpected || kind == Test {
		return cmp.Or(p.Severity[kind], "info")
	}
	return cmp.Or(p.Severity[kind], "warning")
}

// UnmarshalText reads the name of a kind.
func (k *Kind) UnmarshalText(text []byte) error {
	if *k = Kind(text); *k != Test && !slices.Contains(Kinds, *k) {
		return fmt.Errorf("unknown kind of alert %q: choose from %v", text, Kinds)
	}
	return nil
}
