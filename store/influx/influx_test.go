package influx

import (
	"errors"
	"math"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"linkcast/store"
	"linkcast/store/remote"
	. "linkcast/store/storetest" //nolint:staticcheck // the suite's words read best bare
	"linkcast/telemetry"
)

func open(t *testing.T, c Config) *Store {
	s, err := Open(c, t.TempDir())
	Must(t, err)
	t.Cleanup(func() { Must(t, s.Close()) })
	return s
}

func TestRealServer(t *testing.T) {
	server := StartInfluxDB(t)
	config := Config{URL: server.URL, Database: Database, Access: remote.Access{Token: Username + ":" + Password}}
	Run(t, Subject{Store: open(t, config)})
	port, samples := Named("more", "1"), Samples(1, Start, time.Hour, 200)

	t.Run("wrong settings keep the samples and the secret", func(t *testing.T) {
		for want, c := range map[string]Config{
			"authorization failed": {URL: server.URL, Database: Database, Access: remote.Access{Username: Username, Password: "wrong-secret"}},
			"database not found":   {URL: server.URL, Database: "missing", Access: config.Access},
		} {
			s := open(t, c)
			_, readErr := s.Interfaces(t.Context())
			for _, err := range []error{s.Append(t.Context(), Poll(port, samples[0])), readErr} {
				if err == nil || !strings.Contains(err.Error(), want) || errors.Is(err, store.ErrRejected) || strings.Contains(err.Error(), "secret") {
					t.Errorf("got %v, want a passing failure with %q", err, want)
				}
			}
		}
	})

	t.Run("samples beyond the retention are rejected, and the rest kept", func(t *testing.T) {
		server.Exec("CREATE RETENTION POLICY week ON " + Database + " DURATION 7d REPLICATION 1")
		c := config
		c.RetentionPolicy = "week"
		s, recent := open(t, c), Samples(1, Start.Add(29*day), time.Hour, 1)
		err := s.Import(t.Context(), History(telemetry.Series{Interface: port, Samples: append(samples[:1:1], recent...)}))
		if !errors.Is(err, store.ErrRejected) {
			t.Errorf("got %v, want a rejection", err)
		}
		Equal(t, ReadAll(t, s, port), recent)
	})

	t.Run("an infinite rate is a gap", func(t *testing.T) {
		s, odd, sample := open(t, config), Named("more", "infinite"), samples[0]
		sample.SetFloat(telemetry.InRate, math.Inf(1))
		Append(t, s, odd, sample, telemetry.Sample{Time: Start - 5})
		Equal(t, ReadAll(t, s, odd), samples[:1])
	})

	t.Run("no query of samples spans 72 hours", func(t *testing.T) {
		target, _ := url.Parse(server.URL)
		bounds := regexp.MustCompile(`time > (-?\d+) AND time <= (-?\d+)`)
		proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			for statement := range strings.SplitSeq(r.URL.Query().Get("q"), ";") {
				if statement == "" || strings.Contains(statement, daysMeasurement) {
					continue
				}
				found := bounds.FindStringSubmatch(statement)
				from, _ := strconv.ParseFloat(found[1], 64)
				if to, _ := strconv.ParseFloat(found[2], 64); to-from >= float64(72*time.Hour) {
					t.Errorf("too long: %s", statement)
				}
			}
			httputil.NewSingleHostReverseProxy(target).ServeHTTP(w, r)
		}))
		defer proxy.Close()
		c := config
		c.URL = proxy.URL
		s := open(t, c)
		all := append(Samples(2, Start.Add(-3000*day), time.Hour, 30), samples...)
		Import(t, s, port, all...)
		Equal(t, ReadAll(t, s, port), all)
		entries, err := s.Select(t.Context(), store.Selection{Since: Start.Add(day) - 1, Device: func(d string) bool { return d == "more" }})
		Must(t, err)
		Equal(t, entries, []store.Entry{{Interface: port, First: samples[24].Time, Last: samples[199].Time}})
	})
}
