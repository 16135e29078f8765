package cluster

import "testing"

func TestAVotesTermIsNotStoredBeforeItsCandidate(t *testing.T) {
	s, err := openStore(Config{DataDir: t.TempDir(), Stop: func(err error) { t.Error(err) }})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	if err := s.SetUint64([]byte(voteTermKey), 7); err != nil {
		t.Fatal(err)
	}
	if term, _ := s.GetUint64([]byte(voteTermKey)); term != 0 {
		t.Fatalf("a crash now would leave term %d with the last candidate", term)
	}
	if err := s.Set([]byte(voteCandidateKey), []byte("s2")); err != nil {
		t.Fatal(err)
	}
	if term, _ := s.GetUint64([]byte(voteTermKey)); term != 7 {
		t.Fatalf("the vote is stored for term %d", term)
	}
}
