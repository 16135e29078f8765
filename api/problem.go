package api

// Problem is an error answer, in the form of RFC 9457. Test for one with errors.Is and a Code, and
// read its fields with errors.As.
type Problem struct {
	// Title and Status are those of the HTTP answer. They may be zero in a Problem that the client made.
	Title  string `json:"title"`
	Status int    `json:"status"`
	Code   Code   `json:"code"`
	Detail string `json:"detail"`
	// Field is the path of the bad input, such as "rules[1].host".
	Field string `json:"field,omitzero"`
	// Reasons come with CodeNoFit, largest count first.
	Reasons []Reason `json:"reasons,omitzero"`
	// Stranded comes with CodeWouldStrand.
	Stranded []Placement `json:"stranded,omitzero"`
	// Successor comes with CodeMoved.
	Successor *Placement `json:"successor,omitzero"`
}

// Error returns the Detail.
func (p *Problem) Error() string { return p.Detail }

// Unwrap returns the problem's Code.
func (p *Problem) Unwrap() error { return p.Code }

// Code is the stable name of a kind of Problem.
type Code string

// Error lets a Code be the target of errors.Is.
func (c Code) Error() string { return string(c) }

// The codes, with their HTTP statuses.
const (
	CodeInvalid            Code = "invalid"             // 400
	CodeUnauthorized       Code = "unauthorized"        // 401: no token, or one that is unknown, revoked or expired
	CodeForbidden          Code = "forbidden"           // 403
	CodeNotFound           Code = "not-found"           // 404
	CodeMethodNotAllowed   Code = "method-not-allowed"  // 405
	CodeNoFit              Code = "no-fit"              // 409
	CodeWouldStrand        Code = "would-strand"        // 409
	CodeExists             Code = "exists"              // 409
	CodeMoved              Code = "moved"               // 409: that replica has another placement now
	CodeBlocked            Code = "blocked"             // 409: the placement or workload is not in a state that allows it
	CodeOverQuota          Code = "over-quota"          // 409: placements would grow past their team's quota
	CodeCloned             Code = "cloned"              // 409
	CodeNameTaken          Code = "name-taken"          // 409
	CodeClusterFull        Code = "cluster-full"        // 409
	CodeWouldLoseQuorum    Code = "would-lose-quorum"   // 409
	CodePeerUnfit          Code = "peer-unfit"          // 409: that server cannot join, or cannot lead
	CodeOldServers         Code = "old-servers"         // 409: it needs a format that some servers do not read
	CodeLastAdmin          Code = "last-admin"          // 409: no other admin token would be left
	CodeGone               Code = "gone"                // 410: those events are no longer kept
	CodePreconditionFailed Code = "precondition-failed" // 412: If-Match named another revision
	CodeTooLarge           Code = "too-large"           // 413
	CodeKeyReused          Code = "key-reused"          // 422
	CodeBusy               Code = "busy"                // 429
	CodeInternal           Code = "internal"            // 500
	CodeNoQuorum           Code = "no-quorum"           // 503: surely not done
	CodeUnknown            Code = "unknown"             // 503: may be done; retry with the same key
	// CodeUnreachable comes from the client when no server answered. The request was not done.
	CodeUnreachable Code = "unreachable"
)
