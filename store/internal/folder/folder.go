// Package folder looks after a folder of stored data: its lock, its format
// version and the room left on its disk.
package folder

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/dustin/go-humanize"
	"github.com/google/renameio/v2"

	"linkcast/store"
)

const (
	formatFile = "FORMAT"
	lockFile   = "OWNER"
)

// Claim creates dir if need be, locks it until the result is closed, and checks
// that this program can read its format.
func Claim(dir string, version int) (io.Closer, error) {
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return nil, err
	}
	lock, err := os.OpenFile(filepath.Join(dir, lockFile), os.O_CREATE|os.O_RDWR, 0o640)
	if err != nil {
		return nil, err
	}
	if err = syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		err = store.ErrLocked
	}
	if err == nil {
		err = checkFormat(dir, version)
	}
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return lock, nil
}

func checkFormat(dir string, version int) error {
	text, err := os.ReadFile(filepath.Join(dir, formatFile))
	if errors.Is(err, fs.ErrNotExist) {
		return WriteFormat(dir, version)
	} else if err != nil {
		return err
	}
	found, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil || found < 1 {
		return fmt.Errorf("%w: the file %s holds no version number", store.ErrCorrupt, formatFile)
	}
	if found > version {
		return fmt.Errorf("%w: it has format %d and this one reads up to %d; upgrade linkcast",
			store.ErrNewerFormat, found, version)
	}
	return nil
}

// WriteFormat records the format version of the data in dir.
func WriteFormat(dir string, version int) error {
	return renameio.WriteFile(filepath.Join(dir, formatFile), fmt.Appendln(nil, version), 0o640, renameio.WithTempDir(dir))
}

// Reserve is the room that writers leave on a disk, for work already under way.
func Reserve(disk vfs.DiskUsage) uint64 { return min(max(disk.TotalBytes/20, 64<<20), 512<<20) }

// CheckRoom returns store.ErrDiskFull unless size more bytes fit in dir with
// the Reserve to spare.
func CheckRoom(files vfs.FS, dir string, size uint64) error {
	disk, err := files.GetDiskUsage(dir)
	if err != nil {
		return fmt.Errorf("finding the free space in %s: %w", dir, err)
	}
	if need := Reserve(disk) + size; disk.AvailBytes < need {
		return fmt.Errorf("%w: %s has %s free, and nothing is written there until it has %s",
			store.ErrDiskFull, dir, humanize.IBytes(disk.AvailBytes), humanize.IBytes(need))
	}
	return nil
}

// Sync makes the creation and renaming of files in dir survive a power cut.
func Sync(dir string) error {
	file, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
