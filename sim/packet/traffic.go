package packet

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"time"
)

// Flow is one TCP transfer between two servers.
type Flow struct {
	Start    time.Duration
	Src, Dst int
	Bytes    int64
}

// Limits on traffic.
const (
	MaxFlows     = 5_000_000
	maxLoad      = 2
	maxFlowBytes = 1 << 40
	maxStart     = 365 * 24 * time.Hour
)

func (f Flow) segments() uint32 { return uint32((f.Bytes + MSS - 1) / MSS) }

func (n *Network) checkFlow(f Flow) error {
	for _, host := range [...]int{f.Src, f.Dst} {
		if host < 0 || host >= n.Hosts() {
			return fmt.Errorf("there is no server %d: %d clusters have servers 0 to %d", host, n.Clusters, n.Hosts()-1)
		}
	}
	if f.Src == f.Dst {
		return fmt.Errorf("server %d sends to itself", f.Src)
	}
	return cmp.Or(within("the start", f.Start, 0, maxStart), within("the size in bytes", f.Bytes, 1, maxFlowBytes))
}

// webSearch is the distribution of flow sizes, in segments, that Alizadeh et
// al. measured in a search cluster ("Data Center TCP", 2010). It is linear between points.
var webSearch = []struct{ segments, share float64 }{
	{6, 0}, {6, .15}, {13, .2}, {19, .3}, {33, .4}, {53, .53}, {133, .6},
	{667, .7}, {1333, .8}, {3333, .9}, {6667, .97}, {20000, 1},
}

func webSearchBytes(quantile float64) int64 {
	i := 1
	for webSearch[i].share <= quantile {
		i++
	}
	low, high := webSearch[i-1], webSearch[i]
	return int64(math.Round(MSS * (low.segments + (high.segments-low.segments)*(quantile-low.share)/(high.share-low.share))))
}

func webSearchMeanBytes() (mean float64) {
	for i, high := range webSearch[1:] {
		low := webSearch[i]
		mean += MSS * (low.segments + high.segments) / 2 * (high.share - low.share)
	}
	return mean
}

// CrossShare is the share of flows between random servers that leave their cluster.
func (n *Network) CrossShare() float64 {
	return float64(n.Hosts()-n.ClusterHosts()) / float64(n.Hosts()-1)
}

// Span is the time from 0 to the start of the last flow.
func Span(flows []Flow) (span time.Duration) {
	for _, f := range flows {
		span = max(span, f.Start)
	}
	return span
}

// Load is the flows' payload as a share of what all servers' links carry in their Span.
func (n *Network) Load(flows []Flow) float64 {
	var bits float64
	for _, f := range flows {
		bits += 8 * float64(f.Bytes)
	}
	return bits / (float64(n.Hosts()) * float64(n.Speed) * Span(flows).Seconds())
}

// WebSearch is traffic of web-search sizes between random servers, arriving as a Poisson process.
type WebSearch struct {
	Load       float64       // payload as a share of all servers' links
	Duration   time.Duration // over which flows start
	CrossShare float64       // of flows, that leave their cluster; see Network.CrossShare
}

// WebSearchRate is how many web-search flows start each second at a load.
func (n *Network) WebSearchRate(load float64) float64 {
	return load * float64(n.Hosts()) * float64(n.Speed) / (8 * webSearchMeanBytes())
}

// Flows draws the traffic, in order of start.
func (w WebSearch) Flows(n Network, seed uint64) ([]Flow, error) {
	if err := cmp.Or(n.Validate(), within("load", w.Load, 1e-6, maxLoad), within("duration", w.Duration, time.Microsecond, maxStart)); err != nil {
		return nil, err
	}
	perSecond := n.WebSearchRate(w.Load)
	if expected := perSecond * w.Duration.Seconds(); expected > MaxFlows {
		return nil, fmt.Errorf("that load and duration make about %.0f flows; the limit is %d", expected, MaxFlows)
	}
	random, size := rand.New(rand.NewPCG(seed, 0)), n.ClusterHosts()
	var flows []Flow
	for at := random.ExpFloat64() / perSecond; at < w.Duration.Seconds(); at += random.ExpFloat64() / perSecond {
		f := Flow{Start: time.Duration(at * 1e9), Src: random.IntN(n.Hosts()), Bytes: webSearchBytes(random.Float64())}
		first := n.Cluster(f.Src) * size
		if size == 1 || n.Clusters > 1 && random.Float64() < w.CrossShare {
			f.Dst = (first + size + random.IntN(n.Hosts()-size)) % n.Hosts()
		} else {
			f.Dst = first + (f.Src+1+random.IntN(size-1))%size
		}
		flows = append(flows, f)
	}
	if len(flows) == 0 {
		return nil, errors.New("no flow starts at that load within that duration; raise either")
	}
	return flows, nil
}

// Incast has the last senders servers each send bytes to server 0, all at once.
func Incast(n Network, senders int, bytes int64) ([]Flow, error) {
	if err := cmp.Or(n.Validate(), within("the number of senders", senders, 1, n.Hosts()-1)); err != nil {
		return nil, err
	}
	flows := make([]Flow, senders)
	for i := range flows {
		flows[i] = Flow{Src: n.Hosts() - senders + i, Bytes: bytes}
	}
	return flows, n.checkFlow(flows[0])
}
