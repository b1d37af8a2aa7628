// Package packet is a deterministic packet-level simulator of TCP in a
// three-layer Clos network.
//
// A FIFO port knows when a packet will leave as soon as it takes it in, so a
// hop costs one event. No packet crosses a link in less than the link's delay,
// so time advances in windows no longer than that: a window's events are all
// known when it begins, are sorted once, and no cluster's affect another's.
package packet

import (
	"errors"
	"fmt"
	"time"
)

// Network describes what is simulated. Servers are numbered from 0, cluster by
// cluster and rack by rack.
type Network struct {
	Clusters int `json:"clusters"`
	ToRs     int `json:"tors"`    // in each cluster
	Aggs     int `json:"aggs"`    // in each cluster
	Servers  int `json:"servers"` // on each ToR
	Cores    int `json:"cores"`   // shared out evenly among a cluster's Aggs

	Speed       Speed         `json:"speed_bps"`        // of the servers' links
	FabricSpeed Speed         `json:"fabric_speed_bps"` // of the links between switches
	Delay       time.Duration `json:"delay_ns"`         // of each link
	Buffer      int           `json:"buffer"`           // packets that may wait at a port

	Transport     Transport     `json:"transport"`
	MarkAt        int           `json:"mark_at"`        // waiting packets from which DCTCP's are marked
	ReceiveWindow int           `json:"receive_window"` // in segments; 0 is unlimited
	MinRTO        time.Duration `json:"min_rto_ns"`
}

// DefaultNetwork is two clusters of eight servers at 10 Gbit/s, with New Reno.
func DefaultNetwork() Network {
	return Network{
		Clusters: 2, ToRs: 2, Aggs: 2, Servers: 4, Cores: 4,
		Speed: 10e9, FabricSpeed: 10e9, Delay: 10 * time.Microsecond, Buffer: 100,
		Transport: NewReno, MarkAt: 20, MinRTO: 10 * time.Millisecond,
	}
}

const (
	minSpeed, maxSpeed Speed = 1e6, 400e9

	// Each place in each buffer takes up to 16 bytes.
	maxBufferPlaces = 1 << 27
	maxPorts        = 1 << 20
)

// Validate reports settings that are impossible or past the limits.
func (n *Network) Validate() error {
	err := errors.Join(
		within("clusters", n.Clusters, 1, 4096),
		within("tors", n.ToRs, 1, 256),
		within("aggs", n.Aggs, 1, 256),
		within("servers", n.Servers, 1, 256),
		within("cores", n.Cores, 1, 1024),
		within("speed", n.Speed, minSpeed, maxSpeed),
		within("fabric speed", n.FabricSpeed, minSpeed, maxSpeed),
		within("delay", n.Delay, 0, 100*time.Millisecond),
		within("buffer", n.Buffer, 1, 100_000),
		within("receive window", n.ReceiveWindow, 0, 1<<24),
		within("minimum RTO", n.MinRTO, 100*time.Microsecond, maxRTO),
	)
	switch {
	case err != nil:
		return err
	case n.Transport != NewReno && n.Transport != DCTCP:
		return fmt.Errorf("unknown transport %q", n.Transport)
	case n.Transport == DCTCP && (n.MarkAt < 1 || n.MarkAt > n.Buffer):
		return within("marking threshold", n.MarkAt, 1, n.Buffer)
	case n.Cores%n.Aggs != 0:
		return fmt.Errorf("%d cores cannot be shared out evenly among %d aggregation switches", n.Cores, n.Aggs)
	case n.Hosts() < 2:
		return errors.New("a network needs at least two servers")
	case n.Ports() > maxPorts:
		return fmt.Errorf("the network has %d ports; the limit is %d", n.Ports(), maxPorts)
	case n.Ports()*n.Buffer > maxBufferPlaces:
		return fmt.Errorf("the buffers hold %d packets in all; the limit is %d", n.Ports()*n.Buffer, maxBufferPlaces)
	}
	return nil
}

func within[N ~int | ~int64 | ~float64](name string, value, lowest, highest N) error {
	if value >= lowest && value <= highest {
		return nil
	}
	return fmt.Errorf("%s is %v; it must be from %v to %v", name, value, lowest, highest)
}

// ClusterHosts is the number of servers in one cluster.
func (n *Network) ClusterHosts() int { return n.ToRs * n.Servers }

// Hosts is the number of servers.
func (n *Network) Hosts() int { return n.Clusters * n.ClusterHosts() }

// Cluster returns the cluster that a server is in.
func (n *Network) Cluster(host int) int { return host / n.ClusterHosts() }

// Touches reports whether either end of a flow is in a cluster.
func (n *Network) Touches(f Flow, cluster int) bool {
	return n.Cluster(f.Src) == cluster || n.Cluster(f.Dst) == cluster
}

// IdealTime is how long a flow would take to shake hands and then send at line
// rate through an empty network. Completion time over this is the slowdown.
func (n *Network) IdealTime(f Flow) time.Duration {
	links := 6
	if f.Src/n.Servers == f.Dst/n.Servers {
		links = 2
	} else if n.Cluster(f.Src) == n.Cluster(f.Dst) {
		links = 4
	}
	slowest := n.Speed
	if links > 2 {
		slowest = min(slowest, n.FabricSpeed)
	}
	wire := float64(f.Bytes + headerBytes*int64(f.segments()))
	forwarding := FullPacket * (1/float64(n.Speed) + float64(links-2)/float64(n.FabricSpeed))
	return 3*time.Duration(links)*n.Delay + time.Duration(8e9*(wire/float64(slowest)+forwarding))
}
