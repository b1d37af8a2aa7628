package sheet

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"
	"github.com/klauspost/compress/gzip"

	"linkcast/internal/output"
)

// WriteFile creates a file from what write writes, gzipped if path ends in
// ".gz". After a failure the file is as it was before. A pipe, a device such as
// /dev/stdout or a link is written through, never replaced.
func WriteFile(path string, write func(io.Writer) error) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		file, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		return errors.Join(writeTo(file, path, write), file.Close())
	}
	target, _ := filepath.EvalSymlinks(path) // empty if there is no such file yet
	file, err := renameio.NewPendingFile(cmp.Or(target, path), renameio.WithPermissions(0o644), renameio.WithExistingPermissions())
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, cmp.Or(errors.Unwrap(err), err)) // it names the temporary file
	}
	defer file.Cleanup() //nolint:errcheck // it only removes a temporary file
	if err := writeTo(file, path, write); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}

func writeTo(file io.Writer, path string, write func(io.Writer) error) (err error) {
	buffered := bufio.NewWriterSize(file, 256<<10)
	if strings.HasSuffix(strings.ToLower(path), ".gz") {
		packed := gzip.NewWriter(buffered)
		if err = write(packed); err == nil {
			err = packed.Close()
		}
	} else {
		err = write(buffered)
	}
	if err != nil {
		return err
	}
	return buffered.Flush()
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
