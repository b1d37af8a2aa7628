package compare

import (
	"fmt"

	"linkcast/internal/output"
	"linkcast/sim/report"
)

// Tables lays comparisons out: the errors and speeds, then the full runs' own figures.
func Tables(comparisons []*Comparison) []output.Table {
	methods := output.Table{Title: "Error against the full simulation", Header: []string{
		"clusters", "method", "rtt_p50", "rtt_p99", "fct_p50", "fct_p99", "within_target", "cpu_s", "speed-up", "with_training",
	}}
	full := output.Table{Title: "The full simulation", Header: []string{
		"clusters", "flows_compared", "rtt_p50_us", "rtt_p99_us", "fct_p50_ms", "fct_p99_ms", "cpu_s",
	}}
	for _, c := range comparisons {
		row := func(name string, shares Measures, format string, rest ...output.Cell) {
			cells := []output.Cell{output.Count(c.Clusters), output.Text(name)}
			for _, share := range shares.each() {
				cells = append(cells, output.Cell{Shown: fmt.Sprintf(format, 100**share), Exact: output.Share(*share).Exact})
			}
			methods.Add(append(cells, rest...)...)
		}
		row("spread between seeds", c.Spread, "%.1f%%", output.None, output.None, output.None, output.None)
		for _, m := range c.Methods {
			within := "no"
			if m.WithinTarget {
				within = "yes"
			}
			row(m.Name, m.Errors, "%+.1f%%", output.Text(within), output.Number(m.RunSeconds, 2),
				output.Number(c.FullSeconds/m.RunSeconds, 1), output.Number(c.FullSeconds/(m.RunSeconds+m.TrainSeconds), 1))
		}
		full.Add(output.Count(c.Clusters), output.Count(c.Flows), report.Figure(1e6*c.Full.RTTP50), report.Figure(1e6*c.Full.RTTP99),
			report.Figure(1e3*c.Full.CompletionP50), report.Figure(1e3*c.Full.CompletionP99), output.Number(c.FullSeconds, 1))
	}
	return []output.Table{methods, full}
}

// CDFs returns a row of plots for each comparison.
func CDFs(comparisons []*Comparison) (rows []report.Row) {
	for _, c := range comparisons {
		row := report.Row{Title: fmt.Sprint(c.Clusters, " clusters"), Curves: []report.Curve{{Name: "full", Sample: &c.full}}}
		for _, m := range c.Methods {
			row.Curves = append(row.Curves, report.Curve{Name: m.Name, Sample: m.sample})
		}
		rows = append(rows, row)
	}
	return rows
}
