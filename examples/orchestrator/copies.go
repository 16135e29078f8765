package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/berth/berth/api"
)

const driverLimit = time.Minute

// copies starts and stops work through a command. Each copy that may be running has a directory,
// ID@HOST, so that one whose placement went while this program was down is still stopped.
type copies struct {
	dir    string
	driver []string
}

// start does nothing for a copy that has started. One that was cut short is started again.
func (c copies) start(ctx context.Context, p api.Placement) error {
	id := strconv.FormatUint(p.ID, 10)
	record := filepath.Join(c.dir, id+"@"+p.Host)
	started := filepath.Join(record, "started")
	if _, err := os.Stat(started); err == nil {
		return nil
	}
	if err := os.MkdirAll(record, 0o700); err != nil {
		return err
	}
	if err := c.drive(ctx, "start", p.Host, id); err != nil {
		return err
	}
	return os.WriteFile(started, nil, 0o600)
}

// stopAllBut keeps the record of a copy that would not stop, perhaps on a lost host, for the next time.
func (c copies) stopAllBut(ctx context.Context, placements map[uint64]api.Placement) error {
	records, err := os.ReadDir(c.dir)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	for _, record := range records {
		id, host, found := strings.Cut(record.Name(), "@")
		if number, err := strconv.ParseUint(id, 10, 64); err != nil || !found || placements[number].Host == host {
			continue
		}
		if err := c.drive(ctx, "stop", host, id); err != nil {
			log.Print(err)
		} else if err := os.RemoveAll(filepath.Join(c.dir, record.Name())); err != nil {
			return err
		}
	}
	return nil
}

func (c copies) drive(ctx context.Context, verb, host, id string) error {
	ctx, cancel := context.WithTimeout(ctx, driverLimit)
	defer cancel()
	cmd := exec.CommandContext(ctx, c.driver[0], slices.Concat(c.driver[1:], []string{verb, host, id})...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s placement %s: %w", verb, id, err)
	}
	return nil
}
