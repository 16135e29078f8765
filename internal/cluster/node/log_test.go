package node_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/berth/berth/internal/cluster/member"
	"github.com/berth/berth/internal/cluster/node"
	"github.com/berth/berth/internal/cluster/node/nodetest"
)

func TestAppendThatSurelyTookNoEffectSaysSo(t *testing.T) {
	follower := nodetest.New(t, member.Member{ID: "s2/b", Address: "127.0.0.1:2", Voter: true})
	follower.Start(t, nil, nil)
	if err := follower.Append(t.Context(), nil); !errors.Is(err, node.ErrNotAppended) {
		t.Errorf("on a follower: %v", err)
	}

	leader := nodetest.New(t)
	leader.Lead(t, nil, nil)
	release, err := leader.HoldAppends(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	brief, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if err := leader.Append(brief, nil); !errors.Is(err, node.ErrNotAppended) {
		t.Errorf("while appends are held: %v", err)
	}
	release()
	if err := leader.Append(t.Context(), nil); err != nil {
		t.Errorf("after their release: %v", err)
	}
}
