package agent

import "time"

// OpenLedgerWithClock opens a Ledger whose clock the test controls.
func OpenLedgerWithClock(dir, boot string, now func() time.Duration) (*Ledger, error) {
	return openLedger(dir, clock{now, boot})
}
