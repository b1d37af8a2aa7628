package sheet

import (
	"bytes"
	"errors"
)

// splitter cuts text into rows of cells. Unlike encoding/csv it allocates
// nothing per row, and takes a lone carriage return as a line end.
type splitter struct {
	separator byte
	cells     [][]byte // of the last row; they point into the text
	lines     int      // how many lines the last row took
}

var (
	errOpenQuote = errors.New("a quote opens here and never closes")
	errTooWide   = errors.New("the row has more than a million cells")
)

const maxCells = 1_000_000

// split is a bufio.SplitFunc that leaves the row's cells in s.cells.
func (s *splitter) split(text []byte, atEOF bool) (advance int, token []byte, err error) {
	if len(text) == 0 {
		return 0, nil, nil
	}
	s.cells, s.lines = s.cells[:0], 1
	end := lineEnd(text)
	if bytes.IndexByte(text[:end], '"') < 0 {
		s.splitPlain(text[:end])
	} else if end = s.splitQuoted(text); end < 0 {
		if atEOF {
			return 0, nil, errOpenQuote
		}
		return 0, nil, nil
	}
	switch {
	case len(s.cells) > maxCells:
		return 0, nil, errTooWide
	case end+1 >= len(text) && !atEOF: // the line, or its "\r\n", may go on
		return 0, nil, nil
	case bytes.HasPrefix(text[end:], []byte("\r\n")):
		return end + 2, text[:end], nil
	}
	return min(end+1, len(text)), text[:end], nil
}

// lineEnd returns the index of the first line end, or len(text). It looks in
// windows so that a file with one kind of line end is not searched to its end
// for the other.
func lineEnd(text []byte) int {
	const window = 512
	for start := 0; start < len(text); start += window {
		part := text[start:min(start+window, len(text))]
		feed := bytes.IndexByte(part, '\n')
		if feed >= 0 {
			part = part[:feed]
		}
		if carriage := bytes.IndexByte(part, '\r'); carriage >= 0 {
			return start + carriage
		}
		if feed >= 0 {
			return start + feed
		}
	}
	return len(text)
}

func (s *splitter) splitPlain(line []byte) {
	cells := s.cells
	for len(cells) <= maxCells {
		i := bytes.IndexByte(line, s.separator)
		if i < 0 {
			break
		}
		cells, line = append(cells, line[:i]), line[i+1:]
	}
	s.cells = append(cells, line)
}

// splitQuoted returns where the row ends, or -1 if text ends inside quotes.
func (s *splitter) splitQuoted(text []byte) int {
	for at := 0; ; at++ {
		for at < len(text) && text[at] == ' ' {
			at++
		}
		start, closed := at, -1
		if at < len(text) && text[at] == '"' {
			if closed = closingQuote(text, at+1); closed < 0 {
				return -1
			}
			at = closed + 1
		}
		for at < len(text) && text[at] != s.separator && text[at] != '\n' && text[at] != '\r' {
			at++
		}
		cell := text[start:at]
		if closed >= 0 && len(bytes.TrimSpace(text[closed+1:at])) == 0 {
			cell = text[start+1 : closed]
			s.lines += bytes.Count(cell, []byte("\n"))
			if bytes.IndexByte(cell, '"') >= 0 {
				cell = bytes.ReplaceAll(cell, []byte(`""`), []byte(`"`))
			}
		}
		s.cells = append(s.cells, cell)
		if at == len(text) || text[at] != s.separator || len(s.cells) > maxCells {
			return at
		}
	}
}

func closingQuote(text []byte, from int) int {
	for {
		i := bytes.IndexByte(text[from:], '"')
		if i < 0 {
			return -1
		}
		if from += i + 1; from == len(text) || text[from] != '"' {
			return from - 1
		}
		from++
	}
}

// findSeparator picks the separator under which most rows have the same width.
// Commas lose a tie, since they may be decimal marks.
func findSeparator(head []byte) byte {
	if hint, found := bytes.CutPrefix(bytes.TrimLeft(head[:min(len(head), 8)], `"`), []byte("sep=")); found && len(hint) > 0 {
		return hint[0]
	}
	best, mostRows := byte(','), 0
	for _, separator := range []byte("\t;,|") {
		s := splitter{separator: separator}
		rowsOfWidth := map[int]int{}
		for text, rows := head, 0; rows < 100; rows++ {
			advance, _, _ := s.split(text, true)
			if advance == 0 {
				break
			}
			text = text[advance:]
			if width := len(s.cells); width > 1 {
				if rowsOfWidth[width]++; rowsOfWidth[width] > mostRows {
					best, mostRows = separator, rowsOfWidth[width]
				}
			}
		}
	}
	return best
}
