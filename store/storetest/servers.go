package storetest

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"linkcast/internal/testenv"
	"linkcast/telemetry"
)

// What the test servers want to hear.
const (
	Username = "linkcast"
	Password = "s3cret:pw"
	Database = "net"
)

// Server is a real server on loopback, with authentication on.
type Server struct {
	URL     string
	t       testing.TB
	command func() *exec.Cmd
	process *exec.Cmd
	settles atomic.Int64
}

// Start starts a stopped server again, with the data it had.
func (s *Server) Start() {
	s.process = s.command()
	testenv.Start(s.t, s.process)
	testenv.Eventually(s.t, s.process.Path, func() bool {
		_, err := s.call(http.MethodGet, "/ping", "")
		return err == nil
	})
}

// Stop shuts the server down in good order.
func (s *Server) Stop() {
	Must(s.t, s.process.Process.Signal(syscall.SIGTERM))
	_ = s.process.Wait()
}

// CPUTime returns what the server has used so far. It needs Linux.
func (s *Server) CPUTime() time.Duration {
	process, err := procfs.NewProc(s.process.Process.Pid)
	Must(s.t, err)
	stat, err := process.Stat()
	Must(s.t, err)
	return time.Duration(stat.CPUTime() * float64(time.Second))
}

func (s *Server) call(method, path, body string) (string, error) {
	request, err := http.NewRequest(method, s.URL+path, strings.NewReader(body))
	if err != nil {
		return "", err
	}
	request.SetBasicAuth(Username, Password)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode/100 != 2 {
		err = fmt.Errorf("%s: %s", response.Status, answer)
	}
	return string(answer), err
}

// Exec runs an InfluxQL statement.
func (s *Server) Exec(statement string) {
	_, err := s.call(http.MethodPost, "/query?q="+url.QueryEscape(statement), "")
	Must(s.t, err)
}

// Proxy returns a URL that leads to the server, unless refuse objects to a request.
func (s *Server) Proxy(refuse func(*http.Request) error) string {
	target, _ := url.Parse(s.URL)
	forward := httputil.NewSingleHostReverseProxy(target)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := refuse(r); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		} else {
			forward.ServeHTTP(w, r)
		}
	}))
	s.t.Cleanup(proxy.Close)
	return proxy.URL
}

// AsInfluxDB3 is a Proxy with the limits of InfluxDB 3 Core: one statement a
// request, and no more than 72 hours of it where there is data, as at the given times.
func (s *Server) AsInfluxDB3(data ...telemetry.Millis) string {
	bounds := regexp.MustCompile(`time > (-?\d+) AND time <= (-?\d+)`)
	return s.Proxy(func(r *http.Request) error {
		query := r.URL.Query().Get("q")
		if strings.Contains(query, ";SELECT") {
			return errors.New("one statement at a time")
		}
		found := bounds.FindStringSubmatch(query)
		if found == nil {
			return nil
		}
		from, _ := strconv.ParseFloat(found[1], 64)
		to, _ := strconv.ParseFloat(found[2], 64)
		hasData := slices.ContainsFunc(data, func(t telemetry.Millis) bool { return float64(t)*1e6 > from && float64(t)*1e6 <= to })
		if hasData && to-from > float64(72*time.Hour) {
			return errors.New("the query is over the file limit")
		}
		return nil
	})
}

// Settle waits until VictoriaMetrics shows what it has been sent. The server
// remembers for some seconds which series a query found, so Settle waits for a
// query that found none to find a new one.
func (s *Server) Settle() {
	name := fmt.Sprint("settle", s.settles.Add(1))
	shown := func() bool {
		answer, err := s.call(http.MethodGet, "/api/v1/export?start=1&end=4000000000&match[]="+name, "")
		return err == nil && answer != ""
	}
	flush := func() { _, _ = s.call(http.MethodGet, "/internal/force_flush", "") }
	flush()
	shown()
	_, _ = s.call(http.MethodPost, "/api/v1/import/prometheus", name+" 1")
	flush()
	testenv.Eventually(s.t, "VictoriaMetrics to show new series", shown)
}

const influxConfig = `reporting-disabled = true
bind-address = "RPC"
[meta]
dir = "DIR/meta"
[data]
dir = "DIR/data"
wal-dir = "DIR/wal"
query-log-enabled = false
[monitor]
store-enabled = false
[http]
bind-address = "HTTP"
auth-enabled = true
log-enabled = false
`

// StartInfluxDB runs influxd 1.8 with an empty Database.
func StartInfluxDB(t testing.TB) *Server {
	program, dir, address := testenv.Program(t, "influxd"), t.TempDir(), testenv.FreeAddress(t, "tcp")
	config := filepath.Join(dir, "influxd.conf")
	text := strings.NewReplacer("RPC", testenv.FreeAddress(t, "tcp"), "HTTP", address, "DIR", dir).Replace(influxConfig)
	Must(t, os.WriteFile(config, []byte(text), 0o600))
	s := &Server{URL: "http://" + address, t: t, command: func() *exec.Cmd { return exec.Command(program, "run", "-config", config) }}
	s.Start()
	s.Exec(fmt.Sprintf("CREATE USER %s WITH PASSWORD '%s' WITH ALL PRIVILEGES", Username, Password))
	s.Exec("CREATE DATABASE " + Database)
	return s
}

// StartVictoriaMetrics runs a single node that keeps two years, with its default search settings.
func StartVictoriaMetrics(t testing.TB) *Server {
	program, dir, address := testenv.Program(t, "victoria-metrics"), t.TempDir(), testenv.FreeAddress(t, "tcp")
	s := &Server{URL: "http://" + address, t: t, command: func() *exec.Cmd {
		return exec.Command(program, "-httpListenAddr", address, "-storageDataPath", dir, "-retentionPeriod", "2y",
			"-httpAuth.username", Username, "-httpAuth.password", Password)
	}}
	s.Start()
	return s
}
