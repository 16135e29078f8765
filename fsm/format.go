package fsm

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/fxamacker/cbor/v2"

	"github.com/berth/berth/internal/state"
)

// Every entry and snapshot is one byte with the cluster's format, and then CBOR with integer keys.
// An older build therefore stops at the first byte, before it can misread the rest.

func checkVersion(version byte) error {
	if version < 1 || version > state.MaxFormat {
		return explainDecoding(&state.UnknownError{What: fmt.Sprintf("format version %d", version)})
	}
	return nil
}

// decoding accepts whatever the encoder can write. By default it refuses long arrays and invalid
// UTF-8, and one such entry would stop every server. It refuses unknown fields, since they come
// from a newer build and dropping them would lose data.
var decoding = func() cbor.DecMode {
	mode, err := cbor.DecOptions{
		MaxArrayElements:  math.MaxInt32,
		UTF8:              cbor.UTF8DecodeInvalid,
		ExtraReturnErrors: cbor.ExtraDecErrorUnknownField,
	}.DecMode()
	if err != nil {
		panic(err) // the options are constant
	}
	return mode
}()

// explainDecoding tells a record from a newer build apart from a damaged one. The error of the first
// kind wraps a *state.UnknownError.
func explainDecoding(err error) error {
	if hasUnknownField(err) {
		err = &state.UnknownError{What: "a field"}
	}
	if isFromNewerBuild(err) {
		return fmt.Errorf("%w: upgrade this server", err)
	}
	return err
}

func hasUnknownField(err error) bool {
	if mismatch, ok := errors.AsType[*cbor.UnmarshalTypeError](err); ok {
		// The library has no error type for a toarray record that has grown.
		return strings.Contains(mismatch.Error(), "different number of elements")
	}
	_, ok := errors.AsType[*cbor.UnknownFieldError](err)
	return ok
}

func isFromNewerBuild(err error) bool {
	_, ok := errors.AsType[*state.UnknownError](err)
	return ok
}
