package packet_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"
	"time"

	"linkcast/internal/sheet"
	"linkcast/sim/packet"
	"linkcast/telemetry"
)

func readFlows(text string) ([]packet.Flow, error) {
	in, err := sheet.NewInput("flows.csv", strings.NewReader(text), 0, sheet.Options{})
	if err != nil {
		return nil, err
	}
	table, err := sheet.NewReader(in)
	if err != nil {
		return nil, err
	}
	return packet.ReadFlows(table, packet.DefaultNetwork())
}

func TestFlowsAreReadHoweverTheyAreSaved(t *testing.T) {
	want := []packet.Flow{{Start: 0, Src: 0, Dst: 8, Bytes: 1460}, {Start: 5 * time.Millisecond, Src: 15, Dst: 1, Bytes: 1e7}}
	var written strings.Builder
	if err := packet.WriteFlows(&written, want); err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{
		written.String(),
		"\ufeffNightly backup\r\n\r\nBytes;Src;Dst;Start NS\r\n1460;0;8;0\r\n;;;\r\n10000000;15;1;5000000\r\n",
		"start_ns\tsrc\tdst\tbytes\n0\t0\t8\t1460.0\n5e6\t15\t1\t1E+07",
	} {
		if got, err := readFlows(text); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q gives %v, %v", text, got, err)
		}
	}
}

func TestBadFlowsNameTheirLineAndCause(t *testing.T) {
	for row, cause := range map[string]string{
		"0,0,16,1":                   "no server 16",
		"0,3,3,1":                    "sends to itself",
		"0,0,1,0":                    "size in bytes is 0",
		"0,0,1,":                     "bytes is missing",
		"-5,0,1,1":                   "-5",
		"0,0,1,lots":                 "lots",
		"18446744073709551615,0,1,1": "start_ns is too large",
	} {
		_, err := readFlows("start_ns,src,dst,bytes\n0,0,1,1\n" + row + "\n")
		if err == nil || !strings.Contains(err.Error(), cause) || !strings.Contains(err.Error(), "flows.csv:3") {
			t.Errorf("%q gives %v", row, err)
		}
	}
}

func FuzzReadFlows(f *testing.F) {
	f.Add("start_ns,src,dst,bytes\n0,0,8,1460\n7;1\n")
	f.Add("start_ns;src;dst;bytes\n1e3;0;8;1.460,0\n")
	f.Fuzz(func(t *testing.T, text string) {
		flows, err := readFlows(text)
		if err != nil {
			return
		}
		var written strings.Builder
		if err := packet.WriteFlows(&written, flows); err != nil {
			t.Fatal(err)
		}
		if again, err := readFlows(written.String()); err != nil || !slices.Equal(again, flows) {
			t.Fatalf("%v came back as %v, %v", flows, again, err)
		}
	})
}

func TestSpeedsAsPeopleWriteThem(t *testing.T) {
	for text, want := range map[string]packet.Speed{"10G": 10e9, "2.5 Gbit/s": 2.5e9, "100mbps": 100e6, "1500k": 1.5e6, "1000000": 1e6, "1e9": 1e9, "1GB/s": 0, "fast": 0} {
		var got packet.Speed
		if err := got.Set(text); got != want || (err != nil) != (want == 0) {
			t.Errorf("%q gives %v, %v", text, got, err)
		}
	}
}

func TestTraceAndCountersAgreeWithThePort(t *testing.T) {
	n := packet.DefaultNetwork()
	flows, _ := packet.Incast(n, 8, 1e6)
	ports, err := n.FindPorts([]string{"ToR0:host0"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	poller, err := packet.NewPoller(n, ports, time.Millisecond, 0)
	if err != nil {
		t.Fatal(err)
	}
	var trace bytes.Buffer
	tap, flush := packet.Trace(&trace, n, ports)
	result := run(t, n, flows, packet.Options{Seed: 1, Taps: []packet.Tap{tap, poller.Tap()}})
	if err := flush(); err != nil {
		t.Fatal(err)
	}
	out, in := result.Ports[ports[0]], result.Ports[ports[0].Reverse()]
	if passed, dropped := strings.Count(trace.String(), ",pass\n"), strings.Count(trace.String(), ",drop\n"); dropped == 0 || int64(passed) != out.Packets || int64(dropped) != out.Drops {
		t.Errorf("the trace has %d passed and %d dropped; the port has %+v", passed, dropped, out)
	}
	// Five links of 10 µs, each taking 37 ns to send 46 bytes.
	if first := strings.Split(trace.String(), "\n")[1]; !strings.HasPrefix(first, "50185,tor0:host0,syn,") {
		t.Errorf("the trace begins with %q", first)
	}

	samples := slices.Collect(poller.Samples(ports[0], time.Unix(60, 0)))
	last := samples[len(samples)-1].Values
	got := []uint64{last[telemetry.OutOctets], last[telemetry.OutUnicast], last[telemetry.OutDiscards], last[telemetry.InOctets], last[telemetry.InUnicast]}
	if want := []uint64{uint64(out.Bytes), uint64(out.Packets), uint64(out.Drops), uint64(in.Bytes), uint64(in.Packets)}; !slices.Equal(got, want) {
		t.Errorf("the counters end at %v, want %v", got, want)
	}
	var longest uint64
	for i, sample := range samples[1:] {
		longest = max(longest, sample.Values[telemetry.QueueLength])
		if sent := sample.Values[telemetry.OutOctets] - samples[i].Values[telemetry.OutOctets]; sent > 1.25e6+packet.FullPacket || sample.Time != telemetry.Millis(60_001+i) {
			t.Errorf("at %v the port had sent %d bytes in a millisecond", sample.Time, sent)
		}
	}
	if longest < 50 || longest > 100 {
		t.Errorf("the longest queue polled is %d", longest)
	}
	if _, err := packet.NewPoller(n, ports, time.Millisecond, 24*time.Hour); err == nil {
		t.Error("86 million samples were accepted")
	}
}
