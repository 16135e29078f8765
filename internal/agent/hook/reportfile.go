package hook

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

const (
	reportVariable = "BERTH_REPORT"
	// maxReportBytes has room for 25,000 placements with the longest message.
	maxReportBytes = 16 << 20
)

// createReportFile returns the absolute path of a new, empty, private file. Each run gets another name, so that a
// process left behind by an earlier run cannot write to it.
func createReportFile(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	if err := errors.Join(os.RemoveAll(dir), os.MkdirAll(dir, 0o700)); err != nil {
		return "", err
	}
	file, err := os.CreateTemp(dir, "report-")
	if err != nil {
		return "", err
	}
	return file.Name(), file.Close()
}

// readReportFile opens the file anew, since a script may have replaced or removed it. Of one that is too large, it
// returns the whole lines within the limit, and an error.
func readReportFile(path string) ([]byte, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // opening a named pipe would block
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, errors.Join(errors.New("it is no longer a regular file"), err)
	}
	content, err := io.ReadAll(io.LimitReader(file, maxReportBytes+1))
	if len(content) > maxReportBytes {
		return content[:bytes.LastIndexByte(content, '\n')+1], fmt.Errorf("it is larger than %d MiB", maxReportBytes>>20)
	}
	return content, err
}
