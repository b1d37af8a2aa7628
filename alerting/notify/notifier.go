package notify

import (
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"linkcast/alerting"
)

// Notifier keeps every receiver up to date, each at its own pace.
type Notifier struct {
	dir  string
	pace time.Duration
	log  *slog.Logger

	configuring sync.Mutex // held while couriers stop, which can take a request's time
	mu          sync.Mutex
	alerts      []alerting.Alert
	couriers    []*courier
}

// Files matches the names of the files that say what each receiver has been told.
const Files = "delivered-*.json"

// New returns a notifier without receivers that keeps its files in dir. Interval is the time between polls.
func New(dir string, interval time.Duration, log *slog.Logger) *Notifier {
	return &Notifier{dir: dir, pace: min(interval, slowestPace), log: log}
}

// Configure starts and stops delivery so that it matches receivers. Pass none to stop it all.
func (n *Notifier) Configure(receivers []Receiver) {
	n.configuring.Lock()
	defer n.configuring.Unlock()
	kept := make([]*courier, len(receivers))
	var stopping sync.WaitGroup
	for _, c := range n.couriers {
		if i := slices.IndexFunc(receivers, func(r Receiver) bool { return reflect.DeepEqual(r, c.receiver) }); i >= 0 {
			kept[i] = c
		} else {
			stopping.Go(c.stop)
		}
	}
	stopping.Wait()

	n.mu.Lock()
	defer n.mu.Unlock()
	for i := range kept {
		if kept[i] == nil {
			kept[i] = n.start(receivers[i])
		}
	}
	n.couriers = kept
}

func (n *Notifier) start(receiver Receiver) *courier {
	name := receiver.String()
	c := &courier{
		receiver: receiver,
		file:     filepath.Join(n.dir, strings.Replace(Files, "*", fmt.Sprintf("%.8x", sha256.Sum256([]byte(name))), 1)),
		pace:     n.pace,
		log:      n.log.With("receiver", name),
		wake:     make(chan struct{}, 1),
		alerts:   n.alerts,
		health:   Health{Receiver: name},
	}
	c.recall()
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { c.run(ctx) })
	c.stop = func() {
		cancel()
		running.Wait()
	}
	return c
}

// Update hands over the present alerts, as Desk.Sendable gives them. It does not wait.
func (n *Notifier) Update(alerts []alerting.Alert) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.alerts = alerts
	for _, c := range n.couriers {
		c.update(alerts)
	}
}

// Health reports on each receiver.
func (n *Notifier) Health() []Health {
	n.mu.Lock()
	defer n.mu.Unlock()
	health := make([]Health, len(n.couriers))
	for i, c := range n.couriers {
		health[i] = c.currentHealth()
	}
	return health
}
