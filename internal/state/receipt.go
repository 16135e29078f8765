package state

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"iter"
)

// Hash is the hash of an idempotency key or of a request. Receipts store these, so that their size is
// bounded.
type Hash [16]byte

// Receipt records how a write with an idempotency key was answered.
type Receipt struct {
	Key     Hash  `cbor:"1,keyasint"`
	Request Hash  `cbor:"2,keyasint"`
	Time    int64 `cbor:"3,keyasint"`
	// Revision is the one that the write made if Changed, or else the one it saw.
	Revision uint64 `cbor:"4,keyasint"`
	Changed  bool   `cbor:"5,keyasint,omitempty"`
	Created  bool   `cbor:"6,keyasint,omitempty"`
	Name     string `cbor:"7,keyasint,omitempty"`
	// IDs are the placements of a placement request, in replica order.
	IDs []IDRange `cbor:"8,keyasint,omitempty"`
	// Refusal is the answer as it was sent, if the write was refused.
	Refusal  []byte   `cbor:"9,keyasint,omitempty"`
	Warnings []string `cbor:"10,keyasint,omitempty"`
}

// IDRange is a run of placement ids, ends included.
type IDRange struct {
	_           struct{} `cbor:",toarray"`
	First, Last uint64
}

// Size estimates the bytes that a receipt takes up.
func (r *Receipt) Size() int {
	return recordOverhead*(1+len(r.Warnings)) + len(r.Name) + 16*len(r.IDs) + len(r.Refusal)
}

// indexedReceipt copies the first bytes of a receipt's key into the tree's node, so that most comparisons
// need not follow the pointer and miss the cache.
type indexedReceipt struct {
	prefix  uint64
	receipt *Receipt
}

func (r *Receipt) indexed() indexedReceipt {
	return indexedReceipt{binary.BigEndian.Uint64(r.Key[:]), r}
}

func lessReceipt(a, b indexedReceipt) bool {
	return a.prefix < b.prefix || a.prefix == b.prefix && compareReceipts(a, b) < 0
}

func compareReceipts(a, b indexedReceipt) int {
	if a.prefix != b.prefix {
		return cmp.Compare(a.prefix, b.prefix)
	}
	return bytes.Compare(a.receipt.Key[:], b.receipt.Key[:])
}

// Receipt returns the receipt under a key, or nil.
func (s *State) Receipt(key Hash) *Receipt {
	found, _ := s.receipts.Get((&Receipt{Key: key}).indexed())
	return found.receipt
}

// Receipts yields the receipts, oldest first.
func (s *State) Receipts() iter.Seq[*Receipt] { return values(s.receiptQueue, 0) }

// ReceiptCount returns the number of receipts.
func (s *State) ReceiptCount() int { return s.receipts.Len() }

// AddReceipt stores a receipt whose key is free.
func (s *State) AddReceipt(r *Receipt) {
	s.queueReceipt(r)
	s.receipts.Set(r.indexed())
}

func (s *State) queueReceipt(r *Receipt) {
	newest, _, _ := s.receiptQueue.Max()
	s.receiptQueue.Load(newest+1, r)
}

// ForgetReceipts drops the oldest receipts.
func (s *State) ForgetReceipts(count int) {
	for range min(count, s.receiptQueue.Len()) {
		_, r, _ := s.receiptQueue.PopMin()
		s.receipts.Delete(r.indexed())
	}
}
