package api

import "time"

// TokenRole says what a token may do.
type TokenRole string

// The roles of tokens.
const (
	// TokenViewer reads everything but tokens and backups.
	TokenViewer TokenRole = "viewer"
	// TokenReviewer is a viewer that may also make dry runs.
	TokenReviewer TokenRole = "reviewer"
	// TokenOperator is a viewer that may also cordon, drain, move, rebalance and release the brake.
	TokenOperator TokenRole = "operator"
	// TokenAgent registers a host, and reads only that host, its placements and its events.
	TokenAgent TokenRole = "agent"
	// TokenBridge is a viewer that also reports any host, and writes fixed workloads.
	TokenBridge TokenRole = "bridge"
	// TokenOrchestrator is a viewer that also changes workloads and placements.
	TokenOrchestrator TokenRole = "orchestrator"
	// TokenAdmin may do anything.
	TokenAdmin TokenRole = "admin"
	// TokenJoin only enrols new hosts, each of which gets an agent's token of its own.
	TokenJoin TokenRole = "join"
)

// Token describes a bearer token. It never holds the secret, or a hash of it.
type Token struct {
	Name string    `json:"name"`
	Role TokenRole `json:"role"`
	// Host is the only host that an agent's token may act for. Left out, it may act for any.
	Host string `json:"host,omitzero"`
	// Team is the only team whose workloads the token may write, and whose data it may read.
	Team    string    `json:"team,omitzero"`
	Created time.Time `json:"created"`
	Expires time.Time `json:"expires,omitzero"`
	// Uses is how many hosts a join token may enrol, if that is limited, and Used how many it has.
	Uses int `json:"uses,omitzero"`
	Used int `json:"used,omitzero"`
	// Rotated is when it last got a new secret, and OverlapEnds when the one before stops working.
	Rotated     time.Time `json:"rotated,omitzero"`
	OverlapEnds time.Time `json:"overlapEnds,omitzero"`
}

// NewToken asks for a token.
type NewToken struct {
	Name string    `json:"name"`
	Role TokenRole `json:"role"`
	Host string    `json:"host,omitzero"`
	Team string    `json:"team,omitzero"`
	// TTL is how long the token lasts, such as "720h". Left out, it lasts until it is revoked.
	TTL string `json:"ttl,omitzero"`
	// Secret lets a caller generate the secret itself, so that it still has it if the answer is lost. It is
	// SecretPrefix and then SecretLength random characters of A-Z and 2-7.
	Secret string `json:"secret,omitzero"`
	// Uses is how many hosts a join token may enrol. Left out, there is no limit.
	Uses int `json:"uses,omitzero"`
}

// Enrolment asks for the token of a new host.
type Enrolment struct {
	Host string `json:"host"`
	// Secret is as in NewToken. A repeat with the same one gets the same token, and is not another use.
	Secret string `json:"secret,omitzero"`
}

// TokenRotation asks for a token's secret to be replaced.
type TokenRotation struct {
	// Overlap is how long the old secret still works. It defaults to "1h", and "0s" ends it at once.
	Overlap string `json:"overlap,omitzero"`
	// TTL is how long the new secret lasts. Left out, it lasts as long as the old one was to.
	TTL string `json:"ttl,omitzero"`
	// Secret is as in NewToken.
	Secret string `json:"secret,omitzero"`
}

// The form of a token's secret.
const (
	SecretPrefix = "berth_"
	SecretLength = 52
)

// TokenResult answers a request for a token.
type TokenResult struct {
	Revision uint64 `json:"revision"`
	Token    Token  `json:"token"`
	// Secret is shown this once. It is left out after a dry run, and when the request repeats one
	// that had another secret.
	Secret   string   `json:"secret,omitzero"`
	Events   []Event  `json:"events"`
	Warnings []string `json:"warnings"`
}
