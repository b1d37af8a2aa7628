package agent

import (
	"errors"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"
)

const (
	// Every device holds a buffer for one request; this has room for over 400 OIDs.
	largestRequest = 8 << 10
	// An answer's bindings must fit into a UDP packet, with the request's own header.
	largestAnswer = 65507 - largestRequest
)

const version1, version2c = 0, 1

// SNMP's error statuses.
const (
	noError    = 0
	tooBig     = 1
	noSuchName = 2
	noAccess   = 6
)

var responders = sync.Pool{New: func() any { return new(responder) }}

// answerSNMP serves a device until its socket is closed.
func (s *Server) answerSNMP(device *Device, socket *net.UDPConn, community string) {
	packet := make([]byte, largestRequest)
	for {
		n, from, err := socket.ReadFromUDPAddrPort(packet)
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			continue
		}
		device.requests.Add(1)
		state, now := device.observe()
		if !state.answers(now) || device.loses(state) {
			continue
		}
		r := responders.Get().(*responder)
		if answer := r.respond(view{state: state, device: device.simulated, now: now}, packet[:n], community); answer != nil {
			send(socket, answer, from, state.faults.Delay)
		}
		responders.Put(r)
	}
}

// send drops what it cannot deliver, as UDP does.
func send(socket *net.UDPConn, answer []byte, to netip.AddrPort, delay time.Duration) {
	if delay <= 0 {
		_, _ = socket.WriteToUDPAddrPort(answer, to)
		return
	}
	kept := slices.Clone(answer)
	time.AfterFunc(delay, func() { send(socket, kept, to, 0) })
}

type request struct {
	version               int64
	community, id         []byte
	kind                  tag
	nonRepeaters, repeats int64
	bindings              []byte // as they came
	variables             []variable
}

// variable is one OID that a request asks about.
type variable struct {
	name    []byte
	oid     oid
	reached cell // by GetNext or GetBulk, if moved
	moved   bool
}

// responder holds the memory for answering one request at a time.
type responder struct {
	request
	view           view
	arcs           oid
	values, answer []byte
}

func (r *responder) parse(packet []byte) (ok bool) {
	d := decoder{rest: packet}
	d.rest = d.expect(tagSequence)
	r.version, r.community = d.integer(), d.expect(tagString)
	r.kind, d.rest = d.next()
	r.id, r.nonRepeaters, r.repeats = d.expect(tagInteger), d.integer(), d.integer()
	r.bindings = d.expect(tagSequence)
	r.variables, r.arcs = r.variables[:0], r.arcs[:0]
	for d.rest = r.bindings; len(d.rest) > 0; {
		binding := decoder{rest: d.expect(tagSequence)}
		name, first := binding.expect(tagOID), len(r.arcs)
		binding.next()
		if r.arcs, ok = parseOID(r.arcs, name); !ok || binding.failed {
			return false
		}
		r.variables = append(r.variables, variable{name: name, oid: r.arcs[first:]})
	}
	return !d.failed && len(r.id) > 0 && (r.version == version2c || r.version == version1 && r.kind != tagGetBulk)
}

// respond returns the answer to a packet, good until the next call, or nil if it deserves none.
func (r *responder) respond(v view, packet []byte, community string) []byte {
	if !r.parse(packet) || string(r.community) != community {
		return nil
	}
	r.view, r.values = v, r.values[:0]
	r.view.hides64 = v.faults.Only32Bit || r.version == version1
	switch r.kind {
	case tagGet, tagGetNext:
		return r.answerEach()
	case tagGetBulk:
		return r.answerBulk()
	case tagSet:
		if r.version == version1 {
			return r.encode(noSuchName, min(1, len(r.variables)), r.bindings)
		}
		return r.encode(noAccess, min(1, len(r.variables)), r.bindings)
	}
	return nil
}

func (r *responder) answerEach() []byte {
	for i := range r.variables {
		var found bool
		if r.kind == tagGet {
			found = r.addExact(&r.variables[i])
		} else {
			found = r.addNext(&r.variables[i])
		}
		if !found && r.version == version1 {
			return r.encode(noSuchName, i+1, r.bindings)
		}
	}
	if len(r.values) > largestAnswer || r.refuses(int64(len(r.variables))) {
		return r.answerTooBig()
	}
	return r.encode(noError, 0, r.values)
}

func (r *responder) answerBulk() []byte {
	split := min(max(r.nonRepeaters, 0), int64(len(r.variables)))
	once, repeated := r.variables[:split], r.variables[split:]
	if r.refuses(split + max(r.repeats, 0)*int64(len(repeated))) {
		return r.answerTooBig()
	}
	// round reports whether another is worth making.
	round := func(variables []variable) (found bool) {
		for i := range variables {
			fitted := r.values
			found = r.addNext(&variables[i]) || found
			if len(r.values) > largestAnswer {
				r.values, r.repeats = fitted, 0
				return false
			}
		}
		return found
	}
	round(once)
	for r.repeats > 0 && round(repeated) {
		r.repeats--
	}
	return r.encode(noError, 0, r.values)
}

func (r *responder) refuses(values int64) bool {
	most := int64(r.view.faults.MaxValues)
	return most > 0 && values > most
}

func (r *responder) answerTooBig() []byte {
	if r.version == version1 {
		return r.encode(tooBig, 0, r.bindings)
	}
	return r.encode(tooBig, 0, nil)
}

func (r *responder) addExact(v *variable) (found bool) {
	at, exception := r.view.find(v.oid)
	if exception != 0 {
		r.addException(v, exception)
		return false
	}
	r.values = r.view.appendBinding(r.values, at)
	return true
}

func (r *responder) addNext(v *variable) (found bool) {
	var at cell
	if v.moved {
		at = r.view.next(v.reached)
	} else {
		at = r.view.after(v.oid)
	}
	if at.isEnd() {
		r.addException(v, tagEndOfMIBView)
		return false
	}
	v.reached, v.moved = at, true
	r.values = r.view.appendBinding(r.values, at)
	return true
}

func (r *responder) addException(v *variable, exception tag) {
	values, binding := begin(r.values, tagSequence)
	if v.moved {
		values = r.view.appendName(values, v.reached)
	} else {
		values = appendValue(values, tagOID, v.name)
	}
	r.values = end(append(values, exception, 0), binding)
}

func (r *responder) encode(status, index int, bindings []byte) []byte {
	out, message := begin(r.answer[:0], tagSequence)
	out = appendNumber(out, tagInteger, uint64(r.version))
	out = appendValue(out, tagString, r.community)
	out, pdu := begin(out, tagResponse)
	out = appendValue(out, tagInteger, r.id)
	out = appendNumber(out, tagInteger, uint64(status))
	out = appendNumber(out, tagInteger, uint64(index))
	out = appendValue(out, tagSequence, bindings)
	r.answer = end(end(out, pdu), message)
	return r.answer
}
