package influxql

import (
	"io"
	"strings"
	"testing"
)

type endless byte

func (e endless) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = byte(e)
	}
	return len(p), nil
}

func TestUnusableAnswers(t *testing.T) {
	text := func(s string) io.Reader { return strings.NewReader(s) }
	for want, body := range map[string]io.Reader{
		"cut short":          text(`{"results":[{"series":[{"columns":["time"],"values":[[1]]}],"partial":true}]}`),
		"not InfluxQL's":     text(`<html>Sign in</html>`),
		"max-select limit":   text(`{"results":[{"partial":true}]}{"results":[{"error":"max-select\nlimit"}]}`),
		"0 values for 0":     text(`{"results":[{"series":[{"values":[[]]}]}]}`),
		"exceeded max depth": endless('['),
		"longer than 64 MiB": io.MultiReader(text(`{"error":"`), endless('x')),
	} {
		if err := readAnswer(body, func(Series) error { return nil }); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzAnswer(f *testing.F) {
	f.Add(`{"results":[{"series":[{"name":"m","tags":{"a":"b"},"columns":["time","v"],"values":[[1,"x"],[2,null]]}]}]}`)
	f.Fuzz(func(t *testing.T, body string) {
		_ = readAnswer(strings.NewReader(body), func(series Series) error {
			for _, row := range series.Values {
				if len(row) == 0 || len(row) != len(series.Columns) {
					t.Errorf("the row %q came with the columns %q", row, series.Columns)
				}
			}
			return nil
		})
	})
}
