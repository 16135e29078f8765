package session_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spf13/cobra"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/cli/session"
)

func run(t *testing.T, action session.Action, args ...string) (stdout string, err error) {
	var out strings.Builder
	cmd := session.Online(&cobra.Command{SilenceErrors: true, SilenceUsage: true}, session.DefaultTimeout, action)
	cmd.SetOut(&out)
	cmd.SetArgs(append([]string{}, args...))
	err = cmd.ExecuteContext(t.Context())
	return out.String(), err
}

func TestShowFollowsTheOutputFlag(t *testing.T) {
	for flag, want := range map[string]string{"-owide": "text\ntext\n", "-oyaml": "to: h1\n---\nto: h1\n", "-ojson": strings.Repeat("{\n  \"to\": \"h1\"\n}\n", 2)} {
		got, err := run(t, func(s *session.Session, _ []string) error {
			show := func() error { return s.Show(api.Destination{To: "h1"}, func() { s.Out.Line("text") }) }
			return errors.Join(show(), show())
		}, flag)
		if got != want || err != nil {
			t.Errorf("%s: got %q, %v", flag, got, err)
		}
	}
}

func TestPollRidesThroughAnOutageUntilAGivenTimeout(t *testing.T) {
	for _, c := range []struct {
		args          []string
		failure, want error
	}{
		{nil, api.CodeNoQuorum, nil},
		{nil, api.CodeForbidden, api.CodeForbidden},
		{[]string{"--timeout=1m"}, api.CodeUnreachable, session.ErrStoppedWaiting},
	} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			_, err := run(t, func(s *session.Session, _ []string) error {
				return s.Poll(func(context.Context) (bool, error) {
					if time.Since(began) < 2*time.Minute {
						return false, c.failure
					}
					return true, nil
				})
			}, c.args...)
			if !errors.Is(err, c.want) {
				t.Errorf("%+v: got %v", c, err)
			}
		})
	}
}
