package store

import (
	"cmp"
	"slices"

	"linkcast/telemetry"
)

// Merge turns samples in the order they were written into what a Store holds:
// rising times, with samples of one time merged by field. It works in place.
func Merge(samples []telemetry.Sample) []telemetry.Sample {
	if Rising(samples) {
		return samples
	}
	// Samples are large, so their positions are sorted instead.
	order := make([]int, len(samples))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int {
		return cmp.Or(cmp.Compare(samples[a].Time, samples[b].Time), a-b)
	})
	written, merged := slices.Clone(samples), samples[:0]
	for _, i := range order {
		if last := len(merged) - 1; last >= 0 && merged[last].Time == written[i].Time {
			merged[last].Merge(&written[i])
		} else {
			merged = append(merged, written[i])
		}
	}
	return merged
}

// Rising reports whether each sample is later than the one before.
func Rising(samples []telemetry.Sample) bool {
	for i := 1; i < len(samples); i++ {
		if samples[i].Time <= samples[i-1].Time {
			return false
		}
	}
	return true
}

// Overlay returns what is known of an interface once an import has described
// it. Old history often lacks details, and must not erase them.
func Overlay(known, imported telemetry.Interface) telemetry.Interface {
	return telemetry.Interface{
		ID:          imported.ID,
		Description: cmp.Or(imported.Description, known.Description),
		Index:       cmp.Or(imported.Index, known.Index),
		Type:        cmp.Or(imported.Type, known.Type),
		Bundle:      cmp.Or(imported.Bundle, known.Bundle),
	}
}
