package main

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"linkcast/internal/output"
	"linkcast/internal/status"
	"linkcast/telemetry"
)

func init() { commands = append(commands, newForecastCommand) }

// A table for people stops here unless asked for more.
const forecastRowsShown = 20

type linkForecast struct {
	telemetry.LinkID
	Description string         `json:"description"`
	Origin      time.Time      `json:"origin"`
	Rate        *float64       `json:"rate_bps"`
	Capacity    *float64       `json:"capacity_bps"`
	Chance      *float64       `json:"chance"`
	Speaker     string         `json:"speaker"`
	ColdStart   bool           `json:"cold_start"`
	Bands       []forecastBand `json:"forecasts"`
}

type forecastBand struct {
	Horizon float64  `json:"horizon_s"`
	P10     *float64 `json:"p10"`
	P50     *float64 `json:"p50"`
	P90     *float64 `json:"p90"`
}

func newForecastCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "forecast [TEXT...] --config FILE",
		Short:   "Show each link's forecast and its chance of congestion, highest risk first",
		Long:    "Shows the latest forecasts. With TEXT, only of the links whose name or description holds every word.",
		Example: "  linkcast forecast --config linkcast.yml\n  linkcast forecast spine2 out --config linkcast.yml --format json",
	}
	path, format := configFlag(cmd), formatFlag(cmd)
	limit := cmd.Flags().Uint32("limit", 0, fmt.Sprintf("how many links to show; 0 is all (default: %d in a table, else all)", forecastRowsShown))
	cmd.RunE = func(cmd *cobra.Command, words []string) error {
		if !cmd.Flags().Changed("limit") && *format == output.AsTable {
			*limit = forecastRowsShown
		}
		return inWorkspace(cmd.Context(), *path, func(w *workspace) error {
			snapshot, err := w.Forecasts(cmd.Context())
			if err != nil {
				return err
			}
			links, err := forecastLinks(snapshot, words)
			if err != nil {
				return err
			}
			if *limit > 0 && len(links) > int(*limit) {
				defer fmt.Fprintf(cmd.ErrOrStderr(), "%d more links; --limit 0 shows all.\n", len(links)-int(*limit))
				links = links[:*limit]
			}
			if snapshot.Model.Trained.IsZero() {
				fmt.Fprintln(cmd.ErrOrStderr(), "There is no model yet, so baselines speak. With two days of history the daemon trains one, as does 'linkcast train'.")
			}
			if *format == output.AsJSON {
				return output.Print(cmd.OutOrStdout(), *format, forecastDocument(snapshot, links))
			}
			return output.Print(cmd.OutOrStdout(), *format, 0, forecastTable(snapshot, links, *format))
		})
	}
	return cmd
}

// forecastLinks returns the links that have a forecast and hold all the words.
func forecastLinks(snapshot *status.Snapshot, words []string) (links []*status.Link, err error) {
	err = errors.New("no link has fresh data: start the daemon with 'linkcast run' and wait for two polls, or import history that ends now")
	for i := range snapshot.Links {
		link := &snapshot.Links[i]
		if link.Bands == nil {
			continue
		}
		text, found := strings.ToLower(link.ID.String()+" "+link.Description), true
		for _, word := range words {
			found = found && strings.Contains(text, strings.ToLower(word))
		}
		if found {
			links = append(links, link)
		}
		err = errNoMatch
	}
	if len(links) == 0 {
		return nil, err
	}
	return links, nil
}

var errNoMatch = errors.New("no link with a forecast holds those words in its name or description")

func forecastDocument(snapshot *status.Snapshot, links []*status.Link) []linkForecast {
	known := func(value float64) *float64 {
		if math.IsNaN(value) {
			return nil
		}
		return &value
	}
	document := make([]linkForecast, len(links))
	for i, link := range links {
		document[i] = linkForecast{
			LinkID: link.ID, Description: link.Description, Origin: snapshot.Time, Speaker: link.Speaker, ColdStart: link.ColdStart,
			Rate: known(link.Rate), Capacity: known(link.Capacity), Chance: known(link.Chance),
		}
		for h, band := range link.Bands {
			document[i].Bands = append(document[i].Bands, forecastBand{snapshot.Horizons[h].Seconds(), known(band.P10), known(band.P50), known(band.P90)})
		}
	}
	return document
}

// forecastTable shows people the medians and the farthest band, and gives programs every quantile.
func forecastTable(snapshot *status.Snapshot, links []*status.Link, format output.Format) output.Table {
	table := output.Table{Title: "Forecasts from " + output.Time(snapshot.Time).Shown, Header: []string{"link", "chance", "congestion", "rate"}}
	whole := func(h int) bool { return format == output.AsCSV || h == len(snapshot.Horizons)-1 }
	for h, horizon := range snapshot.Horizons {
		if name := telemetry.FormatDuration(horizon); whole(h) {
			table.Header = append(table.Header, name+"_p10", name+"_p50", name+"_p90")
		} else {
			table.Header = append(table.Header, name+"_p50")
		}
	}
	table.Header = append(table.Header, "speaker", "description")
	for _, link := range links {
		row := []output.Cell{output.Text(link.ID.String()), output.Share(link.Chance), output.Share(link.Congestion), output.BitRate(link.Rate)}
		for h, band := range link.Bands {
			if whole(h) {
				row = append(row, output.BitRate(band.P10), output.BitRate(band.P50), output.BitRate(band.P90))
			} else {
				row = append(row, output.BitRate(band.P50))
			}
		}
		table.Add(append(row, output.Text(link.Speaker), output.Text(link.Description))...)
	}
	return table
}
