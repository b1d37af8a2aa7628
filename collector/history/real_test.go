package history

import (
	"encoding/csv"
	"math"
	"os"
	"strconv"
	"testing"
	"time"

	"linkcast/internal/testenv"
)

func TestRealWideFilesMatchTheStandardLibrary(t *testing.T) {
	for name, step := range map[string]time.Duration{"geant2020": 5 * time.Minute, "ovh_amsix_pct": 5 * time.Minute, "geant": 15 * time.Minute} {
		path := testenv.Shared(t, "data/"+name+".csv")
		h, err := Read(t.Context(), []string{path}, Options{Replay: true, CapacityFile: testenv.Shared(t, "data/"+name+".tight.csv")})
		if err != nil {
			t.Fatal(err)
		}
		file, err := os.Open(path)
		if err != nil {
			t.Fatal(err)
		}
		rows, err := csv.NewReader(file).ReadAll()
		if _ = file.Close(); err != nil {
			t.Fatal(err)
		}
		if len(h.Rates) != len(rows[0])-1 || len(h.Sources[0].Warnings) > 0 {
			t.Fatalf("%s: %d series and warnings %q", name, len(h.Rates), h.Sources[0].Warnings)
		}
		for c, series := range h.Rates {
			if series.Label != rows[0][c+1] || series.Span != step || len(series.Rates) != len(rows)-1 {
				t.Fatalf("%s: column %d is %q with step %s and %d rows", name, c, series.Label, series.Span, len(series.Rates))
			}
			for i, row := range rows[1:] {
				want, err := strconv.ParseFloat(row[c+1], 64)
				if got := series.Rates[i]; err != nil && !math.IsNaN(got) || err == nil && got != want {
					t.Fatalf("%s: row %d of %s is %v, want %q", name, i, series.Label, got, row[c+1])
				}
				if c == 0 && series.Times[i].Time().Format(time.RFC3339) != row[0] {
					t.Fatalf("%s: row %d is at %s, want %s", name, i, series.Times[i].Time(), row[0])
				}
			}
		}
	}
}
