package sheet

import (
	"bufio"
	"io"
	"strings"

	"github.com/google/renameio/v2"
	"github.com/klauspost/compress/gzip"

	"linkcast/internal/output"
)

// WriteFile creates a file from what write writes, gzipped if path ends in
// ".gz". After a failure the file is as it was before.
func WriteFile(path string, write func(io.Writer) error) error {
	file, err := renameio.NewPendingFile(path, renameio.WithPermissions(0o644), renameio.WithExistingPermissions())
	if err != nil {
		return err
	}
	defer file.Cleanup() //nolint:errcheck // it only removes a temporary file
	buffered := bufio.NewWriterSize(file, 256<<10)
	if strings.HasSuffix(strings.ToLower(path), ".gz") {
		packed := gzip.NewWriter(buffered)
		if err = write(packed); err == nil {
			err = packed.Close()
		}
	} else {
		err = write(buffered)
	}
	if err == nil {
		err = buffered.Flush()
	}
	if err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}

// AppendText appends a cell of users' text to a comma-separated row. A
// spreadsheet shows it as text, and Reader gives it back as it was.
func AppendText(row []byte, text string) []byte {
	if guarded(text) {
		text = "'" + text
	}
	if strings.ContainsAny(text, "\",;|\t\r\n") {
		text = `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
	}
	return append(row, text...)
}

// guarded reports whether text is written behind an apostrophe: a formula is,
// and so is what would be mistaken for a formula behind one.
func guarded(text string) bool {
	bare := strings.TrimLeft(text, "'")
	return output.SpreadsheetText(bare) != bare
}

func restoreText(text string) string {
	if strings.HasPrefix(text, "'") && guarded(text) {
		return text[1:]
	}
	return text
}
