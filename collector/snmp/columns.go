package snmp

import (
	"iter"
	"math/bits"

	"linkcast/telemetry"
)

// column is a column of one of the tables that we read. A device that cannot
// answer for a whole row at once gets them in this order, so those that a rate
// depends on come first.
type column uint8

const (
	ifHCInOctets column = iota
	ifHCOutOctets
	ifInOctets
	ifOutOctets
	ifCounterDiscontinuityTime
	ifInDiscards
	ifOutDiscards
	ifHCInUcastPkts
	ifHCOutUcastPkts
	ifInUcastPkts
	ifOutUcastPkts
	ifInErrors
	ifOutErrors
	ifInUnknownProtos
	ifHCInMulticastPkts
	ifHCOutMulticastPkts
	ifHCInBroadcastPkts
	ifHCOutBroadcastPkts
	ifInMulticastPkts
	ifOutMulticastPkts
	ifInBroadcastPkts
	ifOutBroadcastPkts
	ifOutQLen
	ifOperStatus
	ifHighSpeed
	ifSpeed
	ifType
	ifName
	ifDescr
	ifAlias

	hrProcessorLoad
	hrStorageType
	hrStorageSize
	hrStorageUsed
	cpmCPUTotal1min
	cpmCPUTotal1minRev
	ciscoMemoryPoolUsed
	ciscoMemoryPoolFree

	dot3adAggPortAttachedAggID
	ifStackStatus

	numColumns
)

const (
	ifEntry         = ".1.3.6.1.2.1.2.2.1."
	ifXEntry        = ".1.3.6.1.2.1.31.1.1.1."
	hrStorageEntry  = ".1.3.6.1.2.1.25.2.3.1."
	cpmCPUEntry     = ".1.3.6.1.4.1.9.9.109.1.1.1.1."
	memoryPoolEntry = ".1.3.6.1.4.1.9.9.48.1.1.1."
)

// columnPrefix is each column's OID up to the index.
var columnPrefix = [numColumns]string{
	ifDescr: ifEntry + "2.", ifType: ifEntry + "3.", ifSpeed: ifEntry + "5.", ifOperStatus: ifEntry + "8.",
	ifInOctets: ifEntry + "10.", ifInUcastPkts: ifEntry + "11.", ifInDiscards: ifEntry + "13.",
	ifInErrors: ifEntry + "14.", ifInUnknownProtos: ifEntry + "15.",
	ifOutOctets: ifEntry + "16.", ifOutUcastPkts: ifEntry + "17.", ifOutDiscards: ifEntry + "19.",
	ifOutErrors: ifEntry + "20.", ifOutQLen: ifEntry + "21.",

	ifName:            ifXEntry + "1.",
	ifInMulticastPkts: ifXEntry + "2.", ifInBroadcastPkts: ifXEntry + "3.",
	ifOutMulticastPkts: ifXEntry + "4.", ifOutBroadcastPkts: ifXEntry + "5.",
	ifHCInOctets: ifXEntry + "6.", ifHCInUcastPkts: ifXEntry + "7.",
	ifHCInMulticastPkts: ifXEntry + "8.", ifHCInBroadcastPkts: ifXEntry + "9.",
	ifHCOutOctets: ifXEntry + "10.", ifHCOutUcastPkts: ifXEntry + "11.",
	ifHCOutMulticastPkts: ifXEntry + "12.", ifHCOutBroadcastPkts: ifXEntry + "13.",
	ifHighSpeed: ifXEntry + "15.", ifAlias: ifXEntry + "18.", ifCounterDiscontinuityTime: ifXEntry + "19.",

	hrProcessorLoad: ".1.3.6.1.2.1.25.3.3.1.2.",
	hrStorageType:   hrStorageEntry + "2.", hrStorageSize: hrStorageEntry + "5.", hrStorageUsed: hrStorageEntry + "6.",
	cpmCPUTotal1min: cpmCPUEntry + "4.", cpmCPUTotal1minRev: cpmCPUEntry + "7.",
	ciscoMemoryPoolUsed: memoryPoolEntry + "5.", ciscoMemoryPoolFree: memoryPoolEntry + "6.",

	dot3adAggPortAttachedAggID: ".1.2.840.10006.300.43.1.2.1.1.13.",
	ifStackStatus:              ".1.3.6.1.2.1.31.1.2.1.3.",
}

// counterColumns says where each counter is found. Those with one column have it twice.
var counterColumns = [telemetry.NumCounters]struct{ wide, narrow column }{
	telemetry.InOctets:        {ifHCInOctets, ifInOctets},
	telemetry.InUnicast:       {ifHCInUcastPkts, ifInUcastPkts},
	telemetry.InBroadcast:     {ifHCInBroadcastPkts, ifInBroadcastPkts},
	telemetry.InMulticast:     {ifHCInMulticastPkts, ifInMulticastPkts},
	telemetry.InDiscards:      {ifInDiscards, ifInDiscards},
	telemetry.InErrors:        {ifInErrors, ifInErrors},
	telemetry.InUnknownProtos: {ifInUnknownProtos, ifInUnknownProtos},
	telemetry.OutOctets:       {ifHCOutOctets, ifOutOctets},
	telemetry.OutUnicast:      {ifHCOutUcastPkts, ifOutUcastPkts},
	telemetry.OutBroadcast:    {ifHCOutBroadcastPkts, ifOutBroadcastPkts},
	telemetry.OutMulticast:    {ifHCOutMulticastPkts, ifOutMulticastPkts},
	telemetry.OutDiscards:     {ifOutDiscards, ifOutDiscards},
	telemetry.OutErrors:       {ifOutErrors, ifOutErrors},
}

type columnSet uint64

const (
	interfaceColumns columnSet = 1<<(ifAlias+1) - 1
	octetColumns     columnSet = 1<<(ifOutOctets+1) - 1
	sensorColumns    columnSet = 1<<(ciscoMemoryPoolFree+1) - 1<<hrProcessorLoad
)

func (s columnSet) has(c column) bool { return s&(1<<c) != 0 }

func (s columnSet) all() iter.Seq[column] {
	return func(yield func(column) bool) {
		for rest := uint64(s); rest != 0; rest &= rest - 1 {
			if !yield(column(bits.TrailingZeros64(rest))) {
				return
			}
		}
	}
}
