// Package state holds the cluster's records and their indexes, which are the same on every server.
//
// A stored record is replaced, never edited, and the indexes are copy-on-write B-trees, so a fork
// costs the same at any size. Records are written to the log and to snapshots: a cbor key or an
// enumerated number is never changed or reused, and formatneed.go must learn of each new one. Times
// are Unix milliseconds.
package state
