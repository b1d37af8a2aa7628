package features

import (
	"context"
	"fmt"

	"linkcast/telemetry"
)

// PageSlots returns how many slots of a fleet to replay from one read, when each
// read takes in overlap more. It keeps a page to some tens of megabytes.
func PageSlots(links, overlap int) Slot {
	const readings = 1 << 19
	return Slot(max(readings/max(links, 1), overlap, 64))
}

// ReadPage returns each link's series from first to last.
func ReadPage(ctx context.Context, source Source, links []telemetry.LinkID, first, last Slot) ([]Series, error) {
	page := make([]Series, len(links))
	for i, link := range links {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		series, err := source.Series(ctx, link, first, last)
		if err != nil {
			return nil, fmt.Errorf("reading the past of %s: %w", link, err)
		}
		page[i] = series.Window(first, last)
	}
	return page, nil
}
