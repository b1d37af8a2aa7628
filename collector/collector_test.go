package collector

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"linkcast/telemetry"
)

var noon = time.Date(2026, 3, 4, 12, 0, 0, 0, time.UTC)

// deadDevice returns the address of a socket that never answers.
func deadDevice(t testing.TB) string {
	t.Helper()
	socket, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = socket.Close() })
	return socket.LocalAddr().String()
}

// start runs a collector until the test ends.
func start(t testing.TB, config string, options Options) *Collector {
	t.Helper()
	options.Logger = cmp.Or(options.Logger, slog.New(slog.DiscardHandler))
	if options.Sink == nil {
		options.Sink = func(context.Context, telemetry.Poll) error { return nil }
	}
	c, err := New(mustDecode(t, config), options)
	if err != nil {
		t.Fatal(err)
	}
	var running sync.WaitGroup
	running.Go(func() { _ = c.Run(t.Context()) })
	t.Cleanup(running.Wait)
	return c
}

func TestRecurringFailuresAreLoggedHourly(t *testing.T) {
	var lines strings.Builder
	log := troubleLog{logger: slog.New(slog.NewTextHandler(&lines, nil)), subject: "polling"}
	for minute := range 90 {
		var err error
		if minute < 30 || minute%2 == 0 { // down, then flapping
			err = errors.New("no answer")
		}
		log.report(noon.Add(time.Duration(minute)*time.Minute), err)
	}
	if text := lines.String(); strings.Count(text, "polling failed") != 2 || strings.Count(text, "works again") != 2 || !strings.Contains(text, "times=45") {
		t.Errorf("logged:\n%s", text)
	}
}
