// Package spec parses and validates what users declare: selectors, quantities, ports, taints, and
// the hosts and workloads made of them.
//
// Its values are never changed once parsed. They are stored in the log and in snapshots, so a cbor
// key is never renumbered or reused.
package spec
