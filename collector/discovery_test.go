package collector

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/renameio/v2"

	"linkcast/internal/clock"
	"linkcast/internal/testenv"
)

func TestLists(t *testing.T) {
	discovery := Discovery{Device: Device{Credentials: "lab", Labels: map[string]string{"site": "x", "team": "net"}}}
	want := []Device{
		{Address: "a", Credentials: "lab", Labels: map[string]string{"site": "a/😀", "team": "net"}},
		{Address: "b:1161", Credentials: "lab", Labels: map[string]string{"site": "a/😀", "team": "net"}},
		{Name: "core_1", Address: "c", Protocol: GNMI, Credentials: "other", Labels: map[string]string{"site": "x", "team": "net"}},
	}
	for _, list := range []string{
		"\uFEFF" + `[{"targets": ["a", " b:1161"], "labels": {"site": "a\/\ud83d\ude00", "__meta_x": "y"}},
			{"targets": ["c"], "labels": {"__device__": "core 1", "__protocol__": "gNMI", "__credentials__": "other"}}]`,
		"# devices\r\n- targets: [a, 'b:1161']\r\n  labels: {site: a/😀}\r\n\r\n- targets: [c]\r\n  labels: {__meta_netbox_name: core 1, __protocol__: gnmi, __credentials__: other}\r\n",
	} {
		got, err := discovery.parse(strings.NewReader(list))
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s\n%v (-want +got):\n%s", list, err, diff)
		}
	}
	for list, want := range map[string]string{
		"":                   "the list is empty",
		"null":               "the list is empty",
		`[{"targets": ["a"`:  "line 1",
		"- target: [a]":      "field target not found",
		"<html>hello</html>": "not a list of targets",
		"[]\n---\n[]":        "something follows",
		"- targets: ['a b']": `group 1: address "a b"`,
		"- {targets: [a, b], labels: {__device__: x}}": "several targets are named x",
		"- {targets: [a], labels: {__protocol__: x}}":  "unknown protocol",
	} {
		if _, err := discovery.parse(strings.NewReader(list)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v; want %q", list, err, want)
		}
	}
}

func FuzzList(f *testing.F) {
	f.Add(`[{"targets": ["a:1"], "labels": {"__device__": "b", "c": "d"}}]`)
	f.Add("- targets: [a]\n  labels: {__protocol__: gnmi}")
	f.Fuzz(func(t *testing.T, list string) {
		devices, _ := Discovery{}.parse(strings.NewReader(list))
		for _, device := range devices {
			if err := device.Validate(); err != nil {
				t.Error(err)
			}
		}
	})
}

func TestDiscoveryKeepsTheLastGoodList(t *testing.T) {
	var served atomic.Value
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer hunter2" || served.Load() == "" {
			w.WriteHeader(http.StatusInternalServerError)
		}
		fmt.Fprint(w, served.Load())
	}))
	defer server.Close()
	dir := t.TempDir()
	for name, c := range map[string]struct {
		source  string
		publish func(string)
	}{
		"file": {"file: " + filepath.Join(dir, "*.json"), func(list string) {
			if err := renameio.WriteFile(filepath.Join(dir, "a.json"), []byte(list), 0o600); err != nil {
				t.Error(err)
			}
		}},
		"http": {"url: '" + server.URL + "/hunter2?key=hunter2', http: {authorization: {credentials: hunter2}}", func(list string) { served.Store(list) }},
	} {
		t.Run(name, func(t *testing.T) {
			address := deadDevice(t)
			group := func(name, credentials string) string {
				return fmt.Sprintf(`{"targets": [%q], "labels": {"__device__": %q, "__credentials__": %q}}`, address, name, credentials)
			}
			c.publish("[" + group("a", "lab") + "," + group("b", "lab") + "]")
			text := lab + "discovery: [{" + c.source + "}]"
			collector := start(t, text, Options{Clock: clock.NewFast(noon, 2000), Interval: time.Hour})
			has := func(names ...string) bool {
				return slices.EqualFunc(collector.Health(), names, func(h Health, name string) bool { return h.Device == name })
			}
			testenv.Eventually(t, "the first list", func() bool { return has("a", "b") })

			for _, bad := range []string{"", "[{", "[" + group("c", "lab") + "," + group("d", "unknown") + "]"} {
				before := collector.DiscoveryHealth()[0].LastError
				c.publish(bad)
				testenv.Eventually(t, "an error", func() bool { return collector.DiscoveryHealth()[0].LastError != before })
				if err := collector.Apply(mustDecode(t, text)); err != nil {
					t.Fatal(err)
				}
				if health := collector.DiscoveryHealth(); !has("a", "b") || strings.Contains(fmt.Sprint(health), "hunter2") {
					t.Errorf("after %q: %v %v", bad, health, collector.Health())
				}
			}
			c.publish("[" + group("b", "lab") + "," + group("c", "lab") + "]")
			testenv.Eventually(t, "the new list", func() bool { return has("b", "c") })
			c.publish("[]")
			testenv.Eventually(t, "the empty list", func() bool { return has() })
		})
	}
}

func TestOversizedListsAreRefused(t *testing.T) {
	for want, list := range map[string]string{
		"more than 250000 targets": `[{"targets":[` + strings.Repeat(`"a",`, maxListDevices) + `"a"]}]`,
		"must be JSON":             strings.Repeat("- a\n", maxYAMLBytes/4+1),
		"not a list of targets":    strings.Repeat("- a\n", 1000),
	} {
		_, err := Discovery{}.parse(strings.NewReader(list))
		if err == nil || !strings.Contains(err.Error(), want) || len(err.Error()) > 1000 {
			t.Errorf("got %.200v, want a short error with %q", err, want)
		}
	}
}
