package api

// Restored answers a restore.
type Restored struct {
	// Cluster is the id of the cluster that the backup came from, which this one now has.
	Cluster string `json:"cluster"`
	// BackupRevision is the revision that the backup was taken at.
	BackupRevision uint64 `json:"backupRevision"`
	// Revision is the one that the cluster goes on from, above any issued before.
	Revision uint64 `json:"revision"`
}
