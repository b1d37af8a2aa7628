package notify

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"linkcast/alerting"
	"linkcast/internal/testenv"
	"linkcast/telemetry"
)

const oddName = `Gi0/1 "<b>" {x=y}`

func firing(name string) alerting.Alert {
	concern := alerting.Concern{
		Subject: alerting.Subject{Kind: alerting.CongestionExpected, Link: telemetry.LinkID{Device: "d", Interface: name}},
		Summary: name + " may congest", URL: "http://127.0.0.1:9742/link",
	}
	return alerting.NewAlert(&alerting.Policy{}, &concern, time.Now().Add(-time.Hour).Truncate(time.Second))
}

func resolved(alert alerting.Alert) alerting.Alert {
	alert.Resolved = time.Now()
	return alert
}

func start(t *testing.T, dir string, alerts []alerting.Alert, receivers ...Receiver) *Notifier {
	n := New(dir, 200*time.Millisecond, slog.New(slog.DiscardHandler))
	n.Update(alerts)
	n.Configure(receivers)
	t.Cleanup(func() { n.Configure(nil) })
	return n
}

func TestAlertmanagerThroughAnOutage(t *testing.T) {
	program, dir, address := testenv.Program(t, "prometheus-alertmanager"), t.TempDir(), testenv.FreeAddress(t, "tcp")
	config := filepath.Join(dir, "am.yml")
	if err := os.WriteFile(config, []byte("route:\n  receiver: nobody\nreceivers:\n- name: nobody\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	serve := func() (stop func()) {
		return testenv.Start(t, exec.Command(program, "--config.file="+config, "--storage.path="+dir,
			"--web.listen-address="+address, "--cluster.listen-address="))
	}
	alert := firing(oddName)
	await := func(what string, want ...string) {
		t.Helper()
		testenv.Eventually(t, what, func() bool {
			response, err := http.Get("http://" + address + "/api/v2/alerts")
			if err != nil {
				return false
			}
			defer response.Body.Close()
			var active []alertmanagerAlert
			var got []string
			err = json.NewDecoder(response.Body).Decode(&active)
			for _, a := range active {
				if a.Labels["interface"] == oddName && a.StartsAt.Equal(alert.Opened) {
					got = append(got, a.Annotations["summary"])
				}
			}
			return err == nil && slices.Equal(got, want)
		})
	}

	stop := serve()
	dead := Receiver{Type: Alertmanager, URL: telemetry.Secret("http://" + testenv.FreeAddress(t, "tcp"))}
	n := start(t, dir, []alerting.Alert{alert}, dead, Receiver{Type: Alertmanager, URL: telemetry.Secret("http://" + address)})
	await("the alert", alert.Summary)
	alert.Summary = "the next poll"
	n.Update([]alerting.Alert{alert})
	await("the same alert with its new summary", alert.Summary)

	stop()
	failures := n.Health()[1].Failures
	n.Update([]alerting.Alert{alert})
	testenv.Eventually(t, "a failed delivery", func() bool { return n.Health()[1].Failures > failures })
	serve()
	await("the alert after the outage", alert.Summary)

	n.Update([]alerting.Alert{resolved(alert)})
	await("the resolution")
}

func TestWebhookIsToldOnceAcrossOutageAndRestart(t *testing.T) {
	var (
		mu    sync.Mutex
		down  bool
		heard []string
	)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		var message webhookMessage
		if down || json.NewDecoder(r.Body).Decode(&message) != nil {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		for _, alert := range message.Alerts {
			heard = append(heard, alert.Labels["interface"]+" "+alert.Status)
		}
	}))
	defer server.Close()
	setDown := func(to bool) {
		mu.Lock()
		defer mu.Unlock()
		down = to
	}
	dir, receiver := t.TempDir(), Receiver{Type: Webhook, URL: telemetry.Secret(server.URL)}
	a, b, old := firing("a"), firing("b"), resolved(firing("before this receiver's time"))

	n := start(t, dir, []alerting.Alert{old, a, b}, receiver)
	testenv.Eventually(t, "delivery", func() bool { return n.Health()[0].Waiting == 0 })
	setDown(true)
	later := []alerting.Alert{old, resolved(b), a, firing("c")}
	n.Update(later)
	testenv.Eventually(t, "a failure", func() bool { return n.Health()[0].Failures > 0 })
	n.Configure(nil)

	setDown(false)
	n = start(t, dir, later, receiver)
	testenv.Eventually(t, "catching up", func() bool { return n.Health()[0].Waiting == 0 })
	mu.Lock()
	defer mu.Unlock()
	if diff := cmp.Diff([]string{"a firing", "b firing", "b resolved", "c firing"}, heard); diff != "" {
		t.Error(diff)
	}
}

func TestSlackKeepsDescriptionsAsText(t *testing.T) {
	expected, congested := firing("<!channel> & co"), firing("<!channel> & co")
	congested.Kind = alerting.CongestedNow
	got := forSlack([]alerting.Alert{resolved(expected), congested}).Text
	if want := "&lt;!channel&gt; &amp; co may congest <http://127.0.0.1:9742/link|Details>"; got != want {
		t.Errorf("got %q", got)
	}
}

func TestSecretURLStaysOutOfErrorsAndNames(t *testing.T) {
	receiver := Receiver{Type: Slack, URL: telemetry.Secret("http://user:hunter2@" + testenv.FreeAddress(t, "tcp") + "/services/hunter2")}
	err := Send(t.Context(), &receiver, []alerting.Alert{firing("a")})
	if text := fmt.Sprintf("%v %s %+v", err, &receiver, receiver); err == nil || strings.Contains(text, "hunter2") {
		t.Errorf("got %s", text)
	}
}
