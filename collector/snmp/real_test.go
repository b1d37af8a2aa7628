package snmp

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"linkcast/internal/clock"
	"linkcast/internal/testenv"
	"linkcast/telemetry"
)

var public = Security{Version: V2c, Community: "public"}

func optionsFor(address string, security Security) Options {
	at := netip.MustParseAddrPort(address)
	return Options{
		Device: "d", Host: at.Addr().String(), Port: at.Port(), Clock: clock.System{}, Timeout: 10 * time.Second, Retries: 2,
		Security: func() (Security, error) { return security, nil },
	}
}

func mustPoll(t testing.TB, c *Client) []telemetry.Row {
	t.Helper()
	rows, _, err := c.Poll(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return rows
}

func awaitAgent(t *testing.T, options Options) {
	t.Helper()
	testenv.Eventually(t, "the agent", func() bool {
		_, _, err := NewClient(options).Poll(t.Context())
		return err == nil
	})
}

func sampleOf(rows []telemetry.Row, name string) telemetry.Sample {
	if i := slices.IndexFunc(rows, func(r telemetry.Row) bool { return r.Interface.ID.Name == name }); i >= 0 {
		return rows[i].Sample
	}
	return telemetry.Sample{}
}

// snmpd returns a function that starts Net-SNMP's agent, with a new engine ID each time.
func snmpd(t *testing.T, transport, address, config string) (start func() (stop func())) {
	program, file := testenv.Program(t, "snmpd"), filepath.Join(t.TempDir(), "snmpd.conf")
	config = fmt.Sprintf("agentAddress %s:%s\nrocommunity public 127.0.0.1\nrocommunity6 public ::1\n%s", transport, address, config)
	if err := os.WriteFile(file, []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	return func() func() {
		server := exec.Command(program, "-f", "-Lo", "-C", "-c", file, "-I", "-smux")
		server.Env = append(os.Environ(), "MIBS=", "SNMP_PERSISTENT_DIR="+t.TempDir())
		stop := testenv.Start(t, server)
		awaitAgent(t, optionsFor(address, public))
		return stop
	}
}

func TestNetSNMP(t *testing.T) {
	users := map[string]Security{"1": {Version: V1, Community: "public"}, "2c": public}
	var config strings.Builder
	addUser := func(auth AuthProtocol, priv PrivProtocol, netSNMPAuth, netSNMPPriv string) {
		user := Security{Version: V3, Username: "u" + string(auth) + string(priv), AuthProtocol: auth, PrivProtocol: priv}
		if auth != "" {
			user.AuthPassword = "auth-secret"
		}
		if priv != "" {
			user.PrivPassword = "priv-secret"
		}
		users[user.Username] = user
		fmt.Fprintln(&config, "createUser", user.Username, netSNMPAuth, string(user.AuthPassword), netSNMPPriv, string(user.PrivPassword))
		fmt.Fprintln(&config, "rouser", user.Username, map[bool]string{false: "noauth", true: "priv"}[priv != ""])
	}
	addUser("", "", "", "")
	addUser("SHA", "", "SHA", "")
	addUser("MD5", "DES", "MD5", "DES")
	addUser("SHA", "AES", "SHA", "AES")
	addUser("SHA224", "AES192", "SHA-224", "AES-192")
	addUser("SHA256", "AES", "SHA-256", "AES")
	addUser("SHA384", "AES256", "SHA-384", "AES-256")
	addUser("SHA512", "AES256", "SHA-512", "AES-256")
	// The two schemes differ only where the hash is shorter than the key.
	addUser("SHA", "AES192", "SHA", "AES-192")
	addUser("SHA", "AES256", "SHA", "AES-256")
	addUser("SHA", "AES192C", "SHA", "AES-192-C")
	addUser("SHA", "AES256C", "SHA", "AES-256-C")

	address := testenv.FreeAddress(t, "udp")
	start := snmpd(t, "udp", address, config.String())
	stop := start()
	clients := map[string]*Client{}
	for name, user := range users {
		clients[name] = NewClient(optionsFor(address, user))
	}
	pollAll := func(when string) {
		for name, client := range clients {
			rows, _, err := client.Poll(t.Context())
			loopback, device := sampleOf(rows, "lo"), sampleOf(rows, "")
			narrow := telemetry.FieldSet(loopback.Values[telemetry.Narrow]).Has(telemetry.InOctets)
			if err != nil || !loopback.Present.Has(telemetry.InOctets) || narrow != (name == "1") || !device.Present.Has(telemetry.Memory) {
				t.Errorf("%s %s: error %v, loopback %+v, device %+v", name, when, err, loopback, device)
			}
		}
	}
	pollAll("at first")
	stop()
	if _, _, err := clients["uSHAAES"].Poll(t.Context()); err == nil || !strings.Contains(err.Error(), "nothing listens") {
		t.Errorf("while stopped: %v", err)
	}
	start()
	pollAll("after a restart")

	for name, c := range map[string]struct {
		change func(*Security)
		want   string
	}{
		"community":     {func(s *Security) { *s = Security{Version: V2c, Community: "hunter2"} }, "the community is wrong"},
		"user":          {func(s *Security) { s.Username = "nobody" }, "username"},
		"auth password": {func(s *Security) { s.AuthPassword = "hunter2hunter2" }, "auth_password"},
		"priv password": {func(s *Security) { s.PrivPassword = "hunter2hunter2" }, "priv_password"},
		"key scheme":    {func(s *Security) { s.PrivProtocol = "AES256C" }, "priv_protocol"},
		"context":       {func(s *Security) { s.Context = "red" }, "context"},
		"level":         {func(s *Security) { s.PrivProtocol, s.PrivPassword = "", "" }, "denies these credentials access"},
	} {
		t.Run("wrong "+name, func(t *testing.T) {
			t.Parallel()
			security := users["uSHAAES256"]
			c.change(&security)
			options := optionsFor(address, security)
			options.Timeout = time.Second
			if _, _, err := NewClient(options).Poll(t.Context()); err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("got %v; want %q", err, c.want)
			}
		})
	}
}

func TestIPv6(t *testing.T) {
	free, err := net.ListenPacket("udp", "[::1]:0")
	if err != nil {
		t.Skip("needs IPv6 on loopback")
	}
	address := free.LocalAddr().String()
	_ = free.Close()
	snmpd(t, "udp6", address, "")()
	if loopback := sampleOf(mustPoll(t, NewClient(optionsFor(address, public))), "lo"); !loopback.Present.Has(telemetry.InOctets) {
		t.Error("no counters for the loopback interface")
	}
}

// snmpsim serves a folder of recorded devices, each under its name as community and as context.
func snmpsim(t *testing.T, folder, anyDevice string) (address string) {
	program, address := testenv.Program(t, "snmpsimd"), testenv.FreeAddress(t, "udp")
	// As root it insists on becoming nobody, who must reach these files.
	work, err := os.MkdirTemp("", "snmpsim")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(work) })
	if err := errors.Join(os.Chmod(work, 0o777), os.CopyFS(filepath.Join(work, "data"), os.DirFS(folder))); err != nil {
		t.Fatal(err)
	}
	testenv.Start(t, exec.Command(program, "--data-dir="+filepath.Join(work, "data"), "--cache-dir="+work, "--agent-udpv4-endpoint="+address,
		"--process-user=nobody", "--process-group=nogroup", "--logging-method=null",
		"--v3-user=monitor", "--v3-auth-key=auth-secret", "--v3-auth-proto=SHA"))
	awaitAgent(t, optionsFor(address, Security{Version: V2c, Community: telemetry.Secret(anyDevice)}))
	return address
}

func TestRecordedDevices(t *testing.T) {
	folder := testenv.Shared(t, "walks")
	table, err := os.ReadFile(filepath.Join(folder, "expected.csv"))
	if err != nil {
		t.Fatal(err)
	}
	devices, err := csv.NewReader(strings.NewReader(string(table))).ReadAll()
	if err != nil || len(devices) < 2 {
		t.Fatalf("%d devices: %v", len(devices), err)
	}
	address := snmpsim(t, folder, "metel-poe-box")
	for _, want := range devices[1:] {
		device := strings.TrimSuffix(want[0], ".snmprec")
		t.Run(device, func(t *testing.T) {
			client := NewClient(optionsFor(address, Security{Version: V2c, Community: telemetry.Secret(device)}))
			rows := mustPoll(t, client)
			if device == "dlink-des3038" {
				want[2] = "16" // the other 16 ports count only in 32 bits
			}
			if got := census(t, rows, filepath.Join(folder, want[0])); !slices.Equal(got, want[1:]) {
				t.Errorf("interfaces, with 64-bit octets, with a speed: got %v, want %v", got, want[1:])
			}
			if len(rows) < 50 && !slices.EqualFunc(rows, mustPoll(t, client), sameButForTime) {
				t.Error("the short walk gives other rows than the survey")
			}
		})
	}
	t.Run("sensors, in an SNMPv3 context", func(t *testing.T) {
		for device, want := range map[string][2]uint64{"cisco-ios-c3750": {64, 42}, "arista-eos-7150s": {13, 79}} {
			security := Security{Version: V3, Username: "monitor", AuthProtocol: "SHA", AuthPassword: "auth-secret", Context: device}
			sensors := sampleOf(mustPoll(t, NewClient(optionsFor(address, security))), "")
			if got := [2]uint64{sensors.Values[telemetry.CPU], sensors.Values[telemetry.Memory]}; got != want {
				t.Errorf("%s: CPU and memory are %v, want %v", device, got, want)
			}
		}
	})
}

func sameButForTime(a, b telemetry.Row) bool {
	a.Sample.Time = b.Sample.Time
	return a == b
}

// census checks names and values against the recording, and counts as expected.csv does.
func census(t *testing.T, rows []telemetry.Row, recording string) []string {
	content, err := os.ReadFile(recording)
	if err != nil {
		t.Fatal(err)
	}
	recorded := map[string]uint64{}
	for line := range strings.Lines(string(content)) {
		if parts := strings.Split(strings.TrimSpace(line), "|"); len(parts) == 3 && slices.Contains([]string{"65", "66", "70"}, parts[1]) {
			recorded["."+parts[0]], _ = strconv.ParseUint(parts[2], 10, 64)
		}
	}
	names, wide, withSpeed := map[string]bool{}, 0, 0
	for _, row := range rows {
		if row.Interface.ID.IsDevice() {
			continue
		}
		s := &row.Sample
		names[row.Interface.ID.Name] = true
		at := func(c column) uint64 { return recorded[fmt.Sprint(columnPrefix[c], row.Interface.Index)] }
		for f, columns := range counterColumns {
			if want := cmp.Or(at(columns.wide), at(columns.narrow)); s.Values[f] != want {
				t.Errorf("%s %s is %d, want %d", row.Interface.ID.Name, telemetry.Field(f), s.Values[f], want)
			}
		}
		if s.Values[telemetry.QueueLength] != at(ifOutQLen) {
			t.Errorf("%s has the wrong queue length", row.Interface.ID.Name)
		}
		if isWide := s.Present &^ telemetry.FieldSet(s.Values[telemetry.Narrow]); isWide.Has(telemetry.InOctets) && isWide.Has(telemetry.OutOctets) {
			wide++
		}
		if s.Present.Has(telemetry.Speed) {
			withSpeed++
		}
	}
	return []string{strconv.Itoa(len(names)), strconv.Itoa(wide), strconv.Itoa(withSpeed)}
}

func TestBundles(t *testing.T) {
	const ethernet, virtual, vlan, lag = 6, 53, 135, 161
	var recording strings.Builder
	line := func(c column, index string, value int) {
		fmt.Fprintf(&recording, "%s%s|2|%d\n", columnPrefix[c][1:], index, value)
	}
	line(dot3adAggPortAttachedAggID, "1", 11)
	line(dot3adAggPortAttachedAggID, "2", 0)
	line(dot3adAggPortAttachedAggID, "6", 6)
	for i, kind := range []int{ethernet, ethernet, ethernet, ethernet, ethernet, ethernet, ethernet, ethernet, ethernet, ethernet, lag, lag, virtual, virtual, vlan} {
		line(ifType, strconv.Itoa(i+1), kind)
	}
	for _, pair := range []string{"0.12", "2.0", "12.2", "13.3", "13.4", "14.5", "15.6", "15.7"} {
		line(ifStackStatus, pair, 1)
	}
	folder := t.TempDir()
	if err := os.WriteFile(filepath.Join(folder, "public.snmprec"), []byte(recording.String()), 0o644); err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, row := range mustPoll(t, NewClient(optionsFor(snmpsim(t, folder, "public"), public))) {
		if row.Interface.Bundle != "" {
			got = append(got, row.Interface.ID.Name+" in "+row.Interface.Bundle)
		}
	}
	if want := []string{"1 in 11", "2 in 12", "3 in 13", "4 in 13"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
