package cli

import (
	"os"
	"sync/atomic"

	"github.com/docker/go-units"

	"github.com/berth/berth/api"
)

// meteredFile knows how far it has been written, or read by the latest attempt.
type meteredFile struct {
	file     *os.File
	position atomic.Int64
}

func (m *meteredFile) Write(p []byte) (int, error) {
	n, err := m.file.Write(p)
	m.position.Add(int64(n))
	return n, err
}

func (m *meteredFile) ReadAt(p []byte, offset int64) (int, error) {
	n, err := m.file.ReadAt(p, offset)
	m.position.Store(offset + int64(n))
	return n, err
}

func (s *session) download(to *os.File) error {
	m := &meteredFile{file: to}
	defer s.progress.follow(func() string { return "saving, " + byteSize(m.position.Load()) + " received" })()
	return s.client.SaveSnapshot(s.cmd.Context(), m, s.options...)
}

func (s *session) upload(from *os.File, size int64) (*api.Restored, error) {
	m := &meteredFile{file: from}
	defer s.progress.follow(func() string { return "restoring, " + byteSize(m.position.Load()) + " of " + byteSize(size) + " sent" })()
	return s.client.RestoreSnapshot(s.cmd.Context(), m, size, s.options...)
}

func byteSize(bytes int64) string { return units.BytesSize(float64(bytes)) }
