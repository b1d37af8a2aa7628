package report

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/plotutil"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// cdfSteps is how many quantiles make a CDF.
const cdfSteps = 1000

// WriteCDFs writes the sample's quantiles in steps of 0.1%, a column for each measure.
func (s *Sample) WriteCDFs(w io.Writer) error {
	out := bufio.NewWriter(w)
	fmt.Fprintln(out, "share,rtt_us,completion_ms,slowdown,throughput_mbps")
	for step := range cdfSteps + 1 {
		share := float64(step) / cdfSteps
		fmt.Fprint(out, share)
		for _, m := range s.Measures() {
			fmt.Fprint(out, ",", Figure(m.Quantile(share)).Exact)
		}
		fmt.Fprintln(out)
	}
	return out.Flush()
}

// Curve is a named sample.
type Curve struct {
	Name   string
	Sample *Sample
}

// Row is a row of plots, one for each measure, with a line for each curve.
type Row struct {
	Title  string
	Curves []Curve
}

// PlotFormat returns the image format that a file's name asks for.
func PlotFormat(path string) (string, error) {
	format := strings.ToLower(strings.TrimPrefix(filepath.Ext(path), "."))
	if !slices.Contains([]string{"svg", "png", "pdf"}, format) {
		return "", errors.New("the name must end in .svg, .png or .pdf")
	}
	return format, nil
}

// Plot draws CDFs. It needs at least one row, and one curve in each.
func Plot(w io.Writer, format string, rows ...Row) error {
	plots := make([][]*plot.Plot, len(rows))
	for i, row := range rows {
		for measure := range row.Curves[0].Sample.Measures() {
			p, err := plotMeasure(row, measure)
			if err != nil {
				return err
			}
			plots[i] = append(plots[i], p)
		}
	}
	const side, gap = 9 * vg.Centimeter, 4 * vg.Millimeter
	tiles := draw.Tiles{Rows: len(plots), Cols: len(plots[0]), PadX: gap, PadY: gap, PadLeft: gap, PadRight: gap, PadTop: gap, PadBottom: gap}
	image, err := draw.NewFormattedCanvas(vg.Length(tiles.Cols)*side, vg.Length(tiles.Rows)*side, format)
	if err != nil {
		return err
	}
	for i, canvases := range plot.Align(plots, tiles, draw.New(image)) {
		for j, canvas := range canvases {
			plots[i][j].Draw(canvas)
		}
	}
	_, err = image.WriteTo(w)
	return err
}

func plotMeasure(row Row, measure int) (*plot.Plot, error) {
	const legendPlot = 2 // the slowdown's has an empty corner
	p := plot.New()
	p.Legend.TextStyle.Font.Size = 10
	p.Add(plotter.NewGrid())
	for i, curve := range row.Curves {
		m := curve.Sample.Measures()[measure]
		p.X.Label.Text = m.Name + ", " + m.Unit
		var points plotter.XYs
		for step := range cdfSteps + 1 {
			if share := float64(step) / cdfSteps; m.Quantile(share) > 0 {
				points = append(points, plotter.XY{X: m.Quantile(share), Y: share})
			}
		}
		if len(points) == 0 {
			continue
		}
		line, err := plotter.NewLine(points)
		if err != nil {
			return nil, err
		}
		line.Color, line.Dashes, line.Width = plotutil.DarkColors[i%len(plotutil.DarkColors)], plotutil.Dashes(i), 1.3
		p.Add(line)
		if measure == legendPlot && len(row.Curves) > 1 {
			p.Legend.Add(curve.Name, line)
		}
	}
	if measure == 0 {
		p.Title.Text, p.Y.Label.Text = row.Title, "share at or below"
	}
	if p.X.Min > p.X.Max {
		p.X.Min, p.X.Max = 1, 1
	}
	// Whole decades give even a single value an axis with labels.
	p.X.Min, p.X.Max = math.Pow(10, math.Ceil(math.Log10(p.X.Min))-1), math.Pow(10, math.Floor(math.Log10(p.X.Max))+1)
	p.X.Scale, p.X.Tick.Marker, p.Y.Min, p.Y.Max = plot.LogScale{}, plot.TickerFunc(decimalTicks), 0, 1
	return p, nil
}

// decimalTicks writes 1000 where plot.LogTicks would write 1e+03.
func decimalTicks(lowest, highest float64) []plot.Tick {
	ticks := plot.LogTicks{}.Ticks(lowest, highest)
	for i, tick := range ticks {
		if !tick.IsMinor() {
			ticks[i].Label = strconv.FormatFloat(tick.Value, 'f', -1, 32)
		}
	}
	return ticks
}
