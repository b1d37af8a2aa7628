package alerting

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"linkcast/telemetry"
)

var noon = time.Date(2027, 3, 1, 12, 0, 0, 0, time.UTC)

func expected(device, name string, urgency float64) Concern {
	return Concern{Subject: Subject{CongestionExpected, telemetry.LinkID{Device: device, Interface: name}}, Urgency: urgency}
}

func sentPorts(d *Desk) []string {
	var names []string
	for _, alert := range d.Sendable() {
		if alert.Resolved.IsZero() {
			names = append(names, alert.Link.Interface)
		}
	}
	slices.Sort(names)
	return names
}

func TestLimitSendsTheMostUrgentAndNeverTakesOneBack(t *testing.T) {
	var desk Desk
	policy := &Policy{MaxPerDevice: 2}
	for i, round := range []struct {
		concerns []Concern
		want     []string
	}{
		{[]Concern{expected("d", "a", 1), expected("d", "b", 2), expected("d", "c", 3)}, []string{"b", "c"}},
		{[]Concern{expected("d", "a", 9), expected("d", "b", 2), expected("d", "c", 3)}, []string{"b", "c"}},
		{[]Concern{expected("d", "a", 9), expected("d", "c", 3)}, []string{"a", "c"}},
	} {
		desk.Review(policy, noon.Add(time.Duration(i)*time.Minute), round.concerns)
		if diff := cmp.Diff(round.want, sentPorts(&desk)); diff != "" {
			t.Errorf("round %d: %s", i, diff)
		}
	}
	if len(desk.Resolved) != 1 || desk.Resolved[0].Link.Interface != "b" || !desk.Open[0].Opened.Equal(noon) {
		t.Errorf("got %+v", desk)
	}
}

func TestBundleCountsOnce(t *testing.T) {
	member := func(name string) Concern {
		c := expected("d", name, 9)
		c.Bundle = "Po1"
		return c
	}
	var whole, members Desk
	whole.Review(&Policy{}, noon, []Concern{member("a"), expected("d", "Po1", 1), member("b")})
	members.Review(&Policy{}, noon, []Concern{member("a"), member("b")})
	if diff := cmp.Diff([][]string{{"Po1"}, {"a"}}, [][]string{sentPorts(&whole), sentPorts(&members)}); diff != "" {
		t.Error(diff)
	}
}

func TestDefaultsDoNotFlood(t *testing.T) {
	var concerns []Concern
	for i := range 30_000 {
		concerns = append(concerns, expected(fmt.Sprint(i/100), fmt.Sprint(i), 1))
	}
	var desk Desk
	desk.Review(&Policy{}, noon, concerns)
	if sent := desk.Sendable(); len(sent) != 50 || len(desk.Open) != 30_000 || sent[0].Labels["severity"] != "info" {
		t.Errorf("%d of %d are sent, as %v", len(sent), len(desk.Open), sent[0].Labels)
	}
}

func TestWithheldAndDisabledAreNeverSent(t *testing.T) {
	cold := expected("d", "a", 1)
	cold.Withheld = "cold start"
	policy := &Policy{Disable: []Kind{DeviceUnseen}}
	var desk Desk
	desk.Review(policy, noon, []Concern{cold, {Subject: Subject{Kind: DeviceUnseen}}})
	if len(desk.Open) != 1 || len(desk.Sendable()) != 0 {
		t.Errorf("while open: %+v", desk)
	}
	if desk.Review(policy, noon, nil); len(desk.Sendable()) != 0 {
		t.Errorf("once resolved: %+v", desk)
	}
}

func TestRepeatedMaintenanceKeepsLocalTime(t *testing.T) {
	zone, err := time.LoadLocation("Europe/London")
	if err != nil {
		t.Fatal(err)
	}
	window := Window{Repeat: 7}
	if window.From.UnmarshalText([]byte("2027-03-01 22:00")) != nil || window.Until.UnmarshalText([]byte("2027-03-01 23:00")) != nil {
		t.Fatal("unreadable times")
	}
	windows := (&Policy{Maintenance: []Window{window}}).Windows(&telemetry.Interface{}, zone)
	for at, want := range map[string]bool{
		"2027-02-22T22:30:00Z": false, "2027-03-01T22:00:00Z": false, "2027-03-01T22:05:00Z": true,
		"2027-03-08T23:00:00Z": true, "2027-03-08T23:05:00Z": false, "2027-03-09T22:30:00Z": false,
		"2027-07-05T21:30:00Z": true, "2027-07-05T22:30:00Z": false,
	} {
		moment, _ := time.Parse(time.RFC3339, at)
		if got := windows.Touch(telemetry.At(moment), 5*time.Minute); got != want {
			t.Errorf("at %s: got %v", at, got)
		}
	}
}

func TestGroupsInherit(t *testing.T) {
	group := Group{Limits: Limits{Threshold: 0.5}}
	if err := group.Description.UnmarshalText([]byte("transit.*")); err != nil {
		t.Fatal(err)
	}
	policy := Policy{Limits: Limits{Chance: 0.9}, Groups: []Group{group}}
	transit, other := policy.Rule(&telemetry.Interface{Description: "transit A"}), policy.Rule(&telemetry.Interface{Description: "no transit"})
	if transit.Threshold != 0.5 || transit.Chance != 0.9 || transit.Hold != DefaultRule.Hold || other.Threshold != DefaultRule.Threshold {
		t.Errorf("got %+v and %+v", transit, other)
	}
}

func TestSentence(t *testing.T) {
	s := Situation{
		Link: telemetry.LinkID{Device: "spine2", Interface: "Ethernet7", Direction: telemetry.Out}, Description: "to leaf3",
		Threshold: 0.8, Capacity: 1e10, Chance: 0.72, Soon: 26 * time.Minute, Rate: 6.1e9, Peak: 0.92, Score: Score{Caught: 5, Missed: 1, False: 2},
		Watched: 12 * 24 * time.Hour,
	}
	const want = "spine2 Ethernet7 out (to leaf3) may congest in about 25 minutes (72% chance of passing 80% within the hour), reaching up to " +
		"92%, from 61% of 10 Gbit/s now; in the last 12 days warnings on this link caught 5 of 6 episodes, with 2 false."
	if got := s.Expected(); got != want {
		t.Errorf("got %q", got)
	}
	s.Chance, s.Soon, s.Peak = 0.31, 75*time.Minute, 0.79
	if got := s.Expected(); !strings.Contains(got, "in an hour or so (31% chance of passing 80% within the hour), reaching up to 80%") {
		t.Errorf("got %q", got)
	}
}

func TestALostSiteDoesNotFlood(t *testing.T) {
	var concerns []Concern
	for i := range 500 {
		concerns = append(concerns, Concern{Subject: Subject{DeviceUnseen, telemetry.LinkID{Device: fmt.Sprint(i)}}})
	}
	var desk Desk
	if desk.Review(&Policy{}, noon, concerns); len(desk.Sendable()) != 50 {
		t.Errorf("%d are sent", len(desk.Sendable()))
	}
}

func TestWithheldAlertKeepsItsSentenceWithoutData(t *testing.T) {
	c := expected("d", "a", 1)
	c.Summary, c.Withheld = "a may congest", "cold start"
	var desk Desk
	desk.Review(&Policy{}, noon, []Concern{c})
	c.Summary = ""
	if desk.Review(&Policy{}, noon, []Concern{c}); desk.Open[0].Summary != "a may congest" {
		t.Errorf("got %+v", desk.Open)
	}
}

func TestDeviceLabelsCannotClash(t *testing.T) {
	labels := NewAlert(&Policy{}, &Concern{
		Subject: Subject{DeviceUnseen, telemetry.LinkID{Device: "d"}},
		Labels:  map[string]string{"device": "d", "severity": "high", "interface": "mgmt0", "site": "ams", "rack": ""},
	}, noon).Labels
	want := map[string]string{
		"alertname": "DeviceUnseen", "severity": "warning", "device": "d", "site": "ams", "exported_severity": "high", "exported_interface": "mgmt0",
	}
	if diff := cmp.Diff(want, labels); diff != "" {
		t.Error(diff)
	}
}

func TestRewindLeavesNothingInTheFuture(t *testing.T) {
	now := telemetry.At(noon)
	track := Track{Watch: Watch{
		Episodes: Episodes{Found: []Span{{now.Add(-3 * time.Hour), now.Add(48 * time.Hour)}}},
		Warnings: []Span{{now.Add(-4 * time.Hour), Forever}}, Review: now.Add(49 * time.Hour),
	}}
	if track.Rewind(now); !track.Episodes.Quiet(now.Add(2*time.Hour)) || track.Review > now.Add(MaxLead) || !track.Warning() {
		t.Errorf("got %+v", track)
	}
}
