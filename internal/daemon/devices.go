package daemon

import (
	"slices"
	"time"

	"linkcast/collector"
	"linkcast/internal/status"
	"linkcast/telemetry"
)

// Now implements status.Source.
func (d *Daemon) Now() time.Time { return d.clock.Now() }

// Devices implements status.Source.
func (d *Daemon) Devices() []status.Device {
	if !d.running() {
		return nil
	}
	var devices []status.Device
	for _, h := range d.collector.Health() {
		devices = append(devices, status.Device{
			Name: h.Device, Address: h.Address, Protocol: string(h.Protocol), Labels: h.Labels,
			Up: h.Up, LastAttempt: h.LastAttempt, LastSuccess: h.LastSuccess, PollTime: time.Duration(h.PollSeconds * float64(time.Second)),
			Interfaces: h.Interfaces, Error: h.LastError, Notes: h.Notes,
		})
	}
	return devices
}

// labels returns what a link's alerts carry besides its name.
func (d *Daemon) labels(link telemetry.LinkID) map[string]string {
	return d.collector.Labels(link.Device)
}

// devicesKnown reports whether every list of devices has been read at least once.
func (d *Daemon) devicesKnown() bool {
	return d.running() && !slices.ContainsFunc(d.collector.DiscoveryHealth(), func(h collector.DiscoveryHealth) bool { return h.LastSuccess.IsZero() })
}

// removedDevices returns the devices that have been taken out of the config or
// of their discovered list since it was last called, before a restart too.
func (d *Daemon) removedDevices() map[string]bool {
	if !d.devicesKnown() {
		return nil
	}
	removed := d.rounds.devices
	d.rounds.devices = map[string]bool{}
	for _, device := range d.Devices() {
		d.rounds.devices[device.Name] = true
		delete(removed, device.Name)
	}
	return removed
}
