package fsm

import (
	"errors"
	"fmt"
	"math"

	"github.com/fxamacker/cbor/v2"
)

// formatVersion is the first byte of every entry and snapshot. The rest is CBOR with integer keys.
const formatVersion = 1

var errUnknownFormat = errors.New("upgrade this server")

func checkVersion(version byte) error {
	if version != formatVersion {
		return fmt.Errorf("it has format version %d and this build reads %d: %w", version, formatVersion, errUnknownFormat)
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

// explainDecoding tells a record from a newer build apart from a damaged one.
func explainDecoding(err error) error {
	if _, ok := errors.AsType[*cbor.UnknownFieldError](err); ok {
		return fmt.Errorf("it has a field that this build does not know: %w", errUnknownFormat)
	}
	return err
}
