package api

// Job says how a workload whose replicas finish is run.
type Job struct {
	// Retries is how many more times a replica that fails is placed.
	Retries int `json:"retries,omitzero"`
	// Keep is how long after its last replica ends the workload is deleted: "24h" when left out.
	Keep string `json:"keep,omitzero"`
}

// JobFailure is the last failure of one of a job's replicas.
type JobFailure struct {
	Replica int    `json:"replica"`
	Host    string `json:"host"`
	// Failures counts the replica's failures so far.
	Failures int    `json:"failures"`
	Message  string `json:"message"`
}
