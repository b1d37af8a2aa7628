package packet

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
)

// Port numbers the sending end of one direction of a link. A cluster's ports
// are consecutive, and include the cores' ports that lead to it.
type Port int32

// Stage is a port's place on the longest path.
type Stage uint8

// The stages, in the order in which a packet between clusters meets them.
const (
	HostUp Stage = iota
	ToRUp
	AggUp
	CoreDown
	AggDown
	ToRDown
	NumStages = iota
)

// Layer is a kind of node.
type Layer uint8

// The layers, from the bottom.
const (
	Host Layer = iota
	ToR
	Agg
	Core
	NumLayers = iota
)

func (l Layer) String() string { return [...]string{"host", "tor", "agg", "core"}[l] }

// Layer returns the kind of node that the stage's ports belong to.
func (s Stage) Layer() Layer { return Layer(min(s, NumStages-s)) }

// Node is a server or a switch, numbered within its layer.
type Node struct {
	Layer Layer
	Index int
}

// String gives names such as "tor3".
func (n Node) String() string { return n.Layer.String() + strconv.Itoa(n.Index) }

// A cluster's links are numbered: servers to ToRs, ToRs to Aggs, then Aggs to
// cores. Link l has the upward port 2l and the downward port 2l+1.
func (n *Network) clusterLinks() int { return n.ClusterHosts() + n.ToRs*n.Aggs + n.Cores }

// Ports is the number of ports.
func (n *Network) Ports() int { return 2 * n.Clusters * n.clusterLinks() }

// Reverse returns the port at the other end of the link.
func (p Port) Reverse() Port { return p ^ 1 }

func (n *Network) portCluster(p Port) int { return int(p) / 2 / n.clusterLinks() }

// Stage returns a port's place on a path.
func (n *Network) Stage(p Port) Stage {
	below, _ := n.Ends(p &^ 1)
	if p&1 == 0 {
		return Stage(below.Layer)
	}
	return ToRDown - Stage(below.Layer)
}

// Ends returns the node that a port belongs to, and the one that it sends to.
func (n *Network) Ends(p Port) (from, to Node) {
	cluster, link := n.portCluster(p), int(p)/2%n.clusterLinks()
	uplink := link - n.ClusterHosts()
	switch core := uplink - n.ToRs*n.Aggs; {
	case uplink < 0:
		from, to = Node{Host, cluster*n.ClusterHosts() + link}, Node{ToR, cluster*n.ToRs + link/n.Servers}
	case core < 0:
		from, to = Node{ToR, cluster*n.ToRs + uplink/n.Aggs}, Node{Agg, cluster*n.Aggs + uplink%n.Aggs}
	default:
		from, to = Node{Agg, cluster*n.Aggs + core/(n.Cores/n.Aggs)}, Node{Core, core}
	}
	if p&1 == 1 {
		return to, from
	}
	return from, to
}

// PortName gives names such as "tor0:agg1", the port of tor0 that sends to agg1.
func (n *Network) PortName(p Port) string {
	from, to := n.Ends(p)
	return from.String() + ":" + to.String()
}

// FindPorts returns the ports whose names match any of the patterns, in which *
// stands for anything. With a focus, it looks only in that cluster.
func (n *Network) FindPorts(patterns []string, focus *Focus) ([]Port, error) {
	var ports []Port
	for _, pattern := range patterns {
		before := len(ports)
		for port := range Port(n.Ports()) {
			if focus != nil && n.portCluster(port) != focus.Cluster {
				continue
			}
			if matches, _ := path.Match(strings.ToLower(pattern), n.PortName(port)); matches {
				ports = append(ports, port)
			}
		}
		if len(ports) == before {
			return nil, fmt.Errorf("no simulated port matches %q; ports have names such as host0:tor0, tor0:agg1 and core2:agg1", pattern)
		}
	}
	slices.Sort(ports)
	return slices.Compact(ports), nil
}

// StageSpeed returns the speed of a stage's ports.
func (n *Network) StageSpeed(s Stage) Speed {
	if s == HostUp || s == ToRDown {
		return n.Speed
	}
	return n.FabricSpeed
}

// Stream is one direction of a flow: twice the flow's number for its data, and
// one more for its acknowledgements.
type Stream uint32

// Flow returns the flow's number.
func (s Stream) Flow() int { return int(s / 2) }

// IsReverse reports whether the stream runs from the receiver to the sender.
func (s Stream) IsReverse() bool { return s&1 == 1 }

// Path is the way that ECMP chooses for a stream. Agg and Core mean something
// only where the stream goes that high.
type Path struct {
	Src, Dst int // servers
	Agg      int // within a cluster, and the same in both
	Core     int
}

// Path hashes a stream's addresses and ports at each switch on its way up.
func (n *Network) Path(f Flow, s Stream, seed uint64) Path {
	const firstAddress, firstPort, sinkPort, protocol = 0x0a000001, 1024, 80, 6
	// The source port is not cut to 16 bits, so that no two flows are ever alike.
	src, dst, srcPort, dstPort := f.Src, f.Dst, uint64(firstPort+s.Flow()), uint64(sinkPort)
	if s.IsReverse() {
		src, dst, srcPort, dstPort = dst, src, dstPort, srcPort
	}
	choose := func(node, uplinks int) int {
		addresses := uint64(firstAddress+src)<<32 | uint64(firstAddress+dst)
		hash := mix(mix(mix(seed<<32|uint64(node))^addresses) ^ (srcPort<<24 | dstPort<<8 | protocol))
		return int(hash % uint64(uplinks))
	}
	firstToR, firstAgg, coresPerAgg := n.Hosts(), n.Hosts()+n.Clusters*n.ToRs, n.Cores/n.Aggs
	agg := choose(firstToR+src/n.Servers, n.Aggs)
	core := agg*coresPerAgg + choose(firstAgg+n.Cluster(src)*n.Aggs+agg, coresPerAgg)
	return Path{src, dst, agg, core}
}

// mix is the SplitMix64 finaliser.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// route lists a path's ports, followed by arrived. Its length is a power of
// two, which spares a bounds check.
type route [8]Port

const arrived Port = -1

// Route returns a path's ports. Between clusters there is one for each Stage.
func (n *Network) Route(p Path) []Port {
	ports := n.route(p)
	return ports[:slices.Index(ports[:], arrived)]
}

func (n *Network) route(p Path) route {
	// up lists the upward ports from a server to the path's core.
	up := func(host int) (nic, tor, agg Port) {
		first, slot := n.Cluster(host)*n.clusterLinks(), host%n.ClusterHosts()
		uplinks := first + n.ClusterHosts()
		return Port(2 * (first + slot)), Port(2 * (uplinks + slot/n.Servers*n.Aggs + p.Agg)), Port(2 * (uplinks + n.ToRs*n.Aggs + p.Core))
	}
	srcNIC, srcToR, srcAgg := up(p.Src)
	dstNIC, dstToR, dstAgg := up(p.Dst)
	switch {
	case srcToR == dstToR:
		return route{srcNIC, dstNIC.Reverse(), arrived}
	case srcAgg == dstAgg:
		return route{srcNIC, srcToR, dstToR.Reverse(), dstNIC.Reverse(), arrived}
	}
	return route{srcNIC, srcToR, srcAgg, dstAgg.Reverse(), dstToR.Reverse(), dstNIC.Reverse(), arrived}
}
