package snmp

import (
	"math"

	"linkcast/telemetry"
)

const hrStorageRAM = ".1.3.6.1.2.1.25.2.1.2"

// readSensors returns the device's CPU and memory use, and the columns that are worth reading again.
func (s *session) readSensors(columns columnSet) (sample telemetry.Sample, offered columnSet, err error) {
	var sum, count [numColumns]float64
	var ram rowKey
	var hasRAM bool
	err = s.walk(columns, func(c column, cell cell) {
		offered |= 1 << c
		n, ok := number(cell.value)
		switch c {
		case hrStorageType:
			if kind, _ := cell.value.Value.(string); kind == hrStorageRAM && !hasRAM {
				ram, hasRAM = cell.key, true // later ones are parts of it, such as the cache
			}
			return
		case hrStorageSize, hrStorageUsed:
			ok = ok && hasRAM && cell.key == ram
		case ciscoMemoryPoolUsed, ciscoMemoryPoolFree:
			ok = ok && count[c] == 0 // the first pool is the processor's
		default:
			ok = ok && n <= 100
		}
		if ok {
			sum[c] += float64(n)
			count[c]++
		}
	})
	if err != nil {
		return telemetry.Sample{}, 0, err
	}
	sample.Time = s.now()
	for _, c := range []column{hrProcessorLoad, cpmCPUTotal1min, cpmCPUTotal1minRev} {
		if count[c] > 0 {
			sample.Set(telemetry.CPU, uint64(math.Round(sum[c]/count[c])))
		}
	}
	setMemory := func(used, other column, total float64) {
		if count[used] > 0 && count[used] == count[other] && total > 0 && sum[used] <= total {
			sample.Set(telemetry.Memory, uint64(math.Round(100*sum[used]/total)))
		}
	}
	setMemory(hrStorageUsed, hrStorageSize, sum[hrStorageSize])
	setMemory(ciscoMemoryPoolUsed, ciscoMemoryPoolFree, sum[ciscoMemoryPoolUsed]+sum[ciscoMemoryPoolFree])
	return sample, offered, nil
}
