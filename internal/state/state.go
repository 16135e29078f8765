package state

import (
	"iter"

	"github.com/tidwall/btree"
)

// State is the cluster at one revision. Any number of goroutines may read and fork a State that
// has been sealed and is no longer changed; one that is being changed belongs to a single goroutine.
type State struct {
	Counters

	fork      *forkMark // marks the entries that are this State's own
	hosts     btree.Map[string, *hostEntry]
	agents    agents
	workloads btree.Map[string, *workloadEntry]
	unlisted  []*workloadEntry // changed since Seal

	placements     btree.Map[uint64, *Placement] // under their former ids too
	placementCount int

	labels        labelIndex
	apartRules    ruleIndex
	nearRules     ruleIndex
	softNearRules ruleIndex
	waiting       btree.BTreeG[*Workload]
	waitingRules  ruleIndex
	waitingShapes btree.Map[string, shape]
	demand        Demand

	history   btree.Map[string, []*Move]
	log       btree.Map[uint64, *Revision]
	logWeight int

	receipts     btree.BTreeG[filedReceipt]
	receiptQueue btree.Map[uint64, *Receipt]

	tokens, tokensByHash btree.Map[string, *Token]
}

// Counters only rise, apart from LastEntry and Cluster.
type Counters struct {
	Revision      uint64 `cbor:"1,keyasint"`
	LastPlacement uint64 `cbor:"2,keyasint"`
	LastWorkload  uint64 `cbor:"3,keyasint"`
	// LastEntry identifies the log entry that led to this state.
	LastEntry uint64 `cbor:"4,keyasint"`
	// Restored is the revision that the last restore or recovery went on from, and Cluster is the id
	// that it kept for agents to know the cluster by. Both are zero until there has been one.
	Restored uint64 `cbor:"5,keyasint,omitempty"`
	Cluster  string `cbor:"6,keyasint,omitempty"`
	// HadTokens stays true once there has been a token.
	HadTokens bool `cbor:"7,keyasint,omitempty"`
}

// degree is small because each batch copies every node on the way to each item it touches.
const degree = 16

func newTree[T any](less func(a, b T) bool) btree.BTreeG[T] {
	return *btree.NewBTreeGOptions(less, btree.Options{Degree: degree, NoLocks: true})
}

// forkMark has a size, so that no two have the same address.
type forkMark struct{ _ byte }

// New returns an empty State.
func New() *State {
	return &State{
		fork:          new(forkMark),
		hosts:         *btree.NewMap[string, *hostEntry](degree),
		workloads:     *btree.NewMap[string, *workloadEntry](degree),
		placements:    *btree.NewMap[uint64, *Placement](degree),
		labels:        labelIndex{newTree(lessPosting)},
		apartRules:    newRuleIndex(isApart),
		nearRules:     newRuleIndex((*Workload).NeedsNeighbour),
		softNearRules: newRuleIndex(wantsNeighbour),
		waiting:       newTree(func(a, b *Workload) bool { return PlacingOrder(a, b) < 0 }),
		waitingRules:  newRuleIndex(isHardRelation),
		history:       *btree.NewMap[string, []*Move](degree),
		log:           *btree.NewMap[uint64, *Revision](degree),
		receipts:      newTree(lessReceipt),
		receiptQueue:  *btree.NewMap[uint64, *Receipt](degree),
		tokens:        *btree.NewMap[string, *Token](degree),
		tokensByHash:  *btree.NewMap[string, *Token](degree),
	}
}

// Fork returns a copy to change. The receiver must never be changed again.
func (s *State) Fork() *State {
	s.Seal()
	f := *s
	f.fork = new(forkMark)
	detach(&f.hosts)
	detach(&f.workloads)
	detach(&f.placements)
	detach(&f.labels.tree)
	f.apartRules.detach()
	f.nearRules.detach()
	f.softNearRules.detach()
	detach(&f.waiting)
	f.waitingRules.detach()
	detach(&f.waitingShapes)
	detach(&f.history)
	detach(&f.log)
	detach(&f.receipts)
	detach(&f.receiptQueue)
	detach(&f.tokens)
	detach(&f.tokensByHash)
	return &f
}

// detach makes a tree copy its nodes before it writes to them. Copy marks its receiver as well as
// its result, which is why it is called on the fork's header and not on the shared original.
func detach[T any, P interface {
	*T
	Copy() *T
}](tree P) {
	*tree = *tree.Copy()
}

func values[K string | uint64, V any](m *btree.Map[K, V], from K) iter.Seq[V] {
	return func(yield func(V) bool) {
		m.Ascend(from, func(_ K, v V) bool { return yield(v) })
	}
}
