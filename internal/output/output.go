// Package output prints results as a table, JSON or CSV.
package output

import (
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
)

// Format is the value of a --format flag.
type Format string

// The formats.
const (
	AsTable Format = "table"
	AsJSON  Format = "json"
	AsCSV   Format = "csv"
)

func (f *Format) String() string { return string(*f) }

// Type names the flag's values in help texts.
func (*Format) Type() string { return "table|json|csv" }

// Set reads the flag.
func (f *Format) Set(text string) error {
	switch chosen := Format(strings.ToLower(text)); chosen {
	case AsTable, AsJSON, AsCSV:
		*f = chosen
		return nil
	}
	return errors.New("choose table, json or csv")
}

// Cell is one value, as people and as programs read it.
type Cell struct{ Shown, Exact string }

// Table is a header and its rows.
type Table struct {
	Title  string // shown above the table; left out of CSV
	Header []string
	Rows   [][]Cell
}

// Add appends a row.
func (t *Table) Add(cells ...Cell) { t.Rows = append(t.Rows, cells) }

// Print writes value as JSON, every table as text, or the first table as CSV.
func Print[T any](w io.Writer, format Format, value T, tables ...Table) error {
	switch format {
	case AsJSON:
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		return encoder.Encode(value)
	case AsCSV:
		return tables[0].writeCSV(w)
	default:
		var text strings.Builder
		for i, table := range tables {
			if i > 0 {
				text.WriteString("\n")
			}
			table.writeText(&text)
		}
		_, err := io.WriteString(w, text.String())
		return err
	}
}

func (t *Table) writeCSV(w io.Writer) error {
	records := [][]string{t.Header}
	for _, row := range t.Rows {
		record := make([]string, len(row))
		for i, cell := range row {
			record[i] = cell.Exact
		}
		records = append(records, record)
	}
	return csv.NewWriter(w).WriteAll(records)
}

func (t *Table) writeText(text *strings.Builder) {
	if t.Title != "" {
		text.WriteString(t.Title + "\n")
	}
	if len(t.Header) == 0 {
		return
	}
	columns := tabwriter.NewWriter(text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(columns, strings.ToUpper(strings.ReplaceAll(strings.Join(t.Header, "\t"), "_", " ")))
	for _, row := range t.Rows {
		shown := make([]string, len(row))
		for i, cell := range row {
			shown[i] = cell.Shown
		}
		fmt.Fprintln(columns, strings.Join(shown, "\t"))
	}
	_ = columns.Flush() // a strings.Builder never fails
}

// Text is a cell of users' text, which stays text in a terminal and a spreadsheet.
func Text(text string) Cell {
	shown := strings.Map(func(r rune) rune {
		if strconv.IsPrint(r) {
			return r
		}
		return ' '
	}, text)
	return Cell{shown, SpreadsheetText(text)}
}

// SpreadsheetText keeps a spreadsheet from reading text as a formula.
func SpreadsheetText(text string) string {
	if text != "" && strings.ContainsRune("=+-@\t\r", rune(text[0])) {
		return "'" + text
	}
	return text
}
