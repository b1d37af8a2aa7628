package sheet

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

const (
	// maxRowBytes allows a row of 200,000 links with long names.
	maxRowBytes = 32 << 20
	// mostCellsLeftOut keeps a wide header from making short rows costly.
	mostCellsLeftOut = 100
	// Reader.Top ends at whichever of these comes first.
	topRows, topBytes = 200, 1 << 20
)

// Row is one of the rows at the top of a file.
type Row struct {
	Line  int
	Cells [][]byte
}

// Text returns a cell as text, or "" past the row's end.
func (row Row) Text(column int) string {
	if column >= len(row.Cells) {
		return ""
	}
	return restoreText(string(bytes.TrimSpace(row.Cells[column])))
}

func (row Row) clone() Row {
	text := bytes.Join(row.Cells, nil)
	row.Cells = slices.Clone(row.Cells)
	for i, cell := range row.Cells {
		row.Cells[i], text = text[:len(cell)], text[len(cell):]
	}
	return row
}

// Reader reads a table row by row:
//
//	columns, err := r.Header("link", "capacity")
//	for r.Next() { value, err := r.Float(columns[1]) }
//	return r.Err()
type Reader struct {
	*Input
	// Top holds the first rows that are not empty or comments, for finding the
	// header. After UseHeader it holds those below the header.
	Top []Row
	// Names holds the header's cells once UseHeader has run.
	Names []string

	splitter splitter
	scanner  *bufio.Scanner
	nextLine int
	replayed int // how many rows of Top have been returned
	row      Row
	err      error
	numbers  numbers
	dates    dates
}

// Open opens a table. The caller closes it.
func Open(path string, options Options) (*Reader, error) {
	in, err := OpenInput(path, options)
	if err != nil {
		return nil, err
	}
	r, err := NewReader(in)
	if err != nil {
		return nil, errors.Join(err, in.Close())
	}
	return r, nil
}

// NewReader reads a table from an input.
func NewReader(in *Input) (*Reader, error) {
	r := &Reader{Input: in, scanner: bufio.NewScanner(in), nextLine: 1}
	r.splitter.separator = findSeparator(in.Head)
	r.numbers.mark, r.dates.order = in.options.Decimal, in.options.DateOrder
	r.scanner.Buffer(make([]byte, min(4*len(in.Head)+1, 4*headBytes)), maxRowBytes)
	r.scanner.Split(r.splitter.split)
	for size := 0; len(r.Top) < topRows && (size < topBytes || len(r.Top) < 8) && r.scan(); {
		r.Top, size = append(r.Top, r.row.clone()), size+len(r.scanner.Bytes())
	}
	return r, r.err
}

// scan reads the file's next row that holds anything.
func (r *Reader) scan() bool {
	// After a failed read the scanner would give the part of a row that it has.
	for r.scanner.Scan() && r.scanner.Err() == nil {
		r.row = Row{r.nextLine, r.splitter.cells}
		r.nextLine += r.splitter.lines
		first := bytes.TrimSpace(r.row.Cells[0])
		remark := len(first) == 0 || first[0] == '#' || bytes.HasPrefix(first, []byte("```"))
		if !remark || !allBlank(r.row.Cells[1:]) {
			return true
		}
	}
	if err := r.scanner.Err(); errors.Is(err, bufio.ErrTooLong) {
		r.err = r.ErrorAt(r.nextLine, "the row is longer than %d MiB, or a quote never closes", maxRowBytes>>20)
	} else if err != nil {
		r.err = r.ErrorAt(r.nextLine, "%w", err)
	}
	return false
}

func allBlank(cells [][]byte) bool {
	return !slices.ContainsFunc(cells, func(cell []byte) bool { return len(bytes.TrimSpace(cell)) > 0 })
}

// Header finds the first row that has all the given column names, in any order
// and spelling (see Key), and returns their positions.
func (r *Reader) Header(names ...string) ([]int, error) {
	for i, row := range r.Top {
		keys := make([]string, len(row.Cells))
		for column := range keys {
			keys[column] = Key(row.Text(column))
		}
		columns := make([]int, len(names))
		for n, name := range names {
			columns[n] = slices.Index(keys, Key(name))
		}
		if !slices.Contains(columns, -1) {
			return columns, r.UseHeader(i)
		}
	}
	return nil, fmt.Errorf("%s: found no header with the columns %s", r.Name, strings.Join(names, ", "))
}

// UseHeader takes Top[i] as the header, and skips what is above it.
func (r *Reader) UseHeader(i int) error {
	r.row, r.Top = r.Top[i], r.Top[i+1:]
	r.Names = make([]string, len(r.row.Cells))
	for column := range r.Names {
		var err error
		if r.Names[column], err = r.Text(column); err != nil {
			return err
		}
	}
	return nil
}

// Next moves to the next row below the header, skipping repeats of the header.
// The row has a cell for every named column.
func (r *Reader) Next() bool {
	for r.err == nil {
		if r.replayed < len(r.Top) {
			r.row = r.Top[r.replayed]
			r.replayed++
		} else if !r.scan() {
			return false
		}
		if len(r.row.Cells) != len(r.Names) {
			r.fitToHeader()
		}
		if r.err == nil && !r.repeatsHeader() {
			return true
		}
	}
	return false
}

// fitToHeader allows a row to differ from the header by empty cells at the end.
func (r *Reader) fitToHeader() {
	have, want := len(r.row.Cells), len(r.Names)
	switch {
	case have > want && allBlank(r.row.Cells[want:]):
	case have < want && want-have <= mostCellsLeftOut && strings.Join(r.Names[have:], "") == "":
		r.row.Cells = append(r.row.Cells, make([][]byte, want-have)...)
	default:
		r.err = r.Errorf("the row has %d cells, but the header has %d", have, want)
	}
}

func (r *Reader) repeatsHeader() bool {
	for column, name := range r.Names {
		if string(bytes.TrimSpace(r.row.Cells[column])) != name {
			return false
		}
	}
	return true
}

// Err returns what stopped Next, or made the numbers read so far doubtful.
func (r *Reader) Err() error {
	if n := &r.numbers; r.err == nil && r.splitter.separator == ';' && n.mark == FindMark && n.sawWhole && n.assumed != "" {
		return fmt.Errorf("%s: %w", r.Name, unclearMark(n.assumed))
	}
	return r.err
}

// Line returns the line on which the current row starts.
func (r *Reader) Line() int { return r.row.Line }

// Cell returns a cell of the current row as it stands. It is valid until Next.
func (r *Reader) Cell(column int) []byte { return r.row.Cells[column] }

// Text returns a cell of the current row without outer spaces, and without the
// apostrophe that guards it from spreadsheets.
func (r *Reader) Text(column int) (string, error) {
	text := r.row.Text(column)
	if !utf8.ValidString(text) {
		return "", r.Errorf("%q is not UTF-8: save the file as UTF-8, or name its encoding, as in --encoding windows-1252", Shorten(text))
	}
	return text, nil
}

// Errorf returns an error that names the file and the current line.
func (r *Reader) Errorf(format string, args ...any) error {
	return r.ErrorAt(r.row.Line, format, args...)
}

// ErrorAt returns an error that names the file and a line.
func (in *Input) ErrorAt(line int, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %w", in.Name, line, fmt.Errorf(format, args...))
}

func (r *Reader) cellError(column int, err error) error {
	return r.Errorf("column %q: %w", Shorten(r.Names[column]), err)
}

// Key reduces a column name to its letters and digits in lower case, so that
// "Start NS", "start_ns" and "startNs" are one name.
func Key(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, norm.NFKC.String(name))
}

// Shorten cuts text from a file down to what a message can show.
func Shorten(text string) string {
	const most = 100
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "…"
}
