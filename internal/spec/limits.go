package spec

// The limits on one host or workload.
const (
	MaxNameLength = 253
	MaxLabels     = 256
	MaxResources  = 64
	MaxRules      = 64
	MaxReplicas   = 10_000
	MaxDataBytes  = 64 << 10

	maxDataDepth     = 64
	maxKeyBytes      = 512
	maxValueBytes    = 4096
	maxSelectorBytes = 8192
	maxSelectorTerms = 64
	maxListItems     = 64 // gates, taints, tolerations, facts
	maxPorts         = 256
	maxDomainKeys    = 8 // in maxPer and in spreadBy
	maxWeight        = 1_000_000
	maxPriority      = 2_000_000_000
)
