package logfile

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"

	"go.etcd.io/bbolt"
)

// The seal covers what no entry's checksum does: the term, the vote and the other values, and where the log ends.
//
// The first release ignores the seal, and so leaves it out of date. The seal therefore names the transaction
// that wrote it, and counts only if that was the last.
var (
	sealBucket = []byte("seal")
	sealKey    = []byte("seal")

	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

type seal struct {
	transaction, lastIndex uint64
	valuesSum              uint32
}

const sealBytes = 24

// encode ends with a checksum of the seal itself.
func (s seal) encode() []byte {
	data := binary.BigEndian.AppendUint64(make([]byte, 0, sealBytes), s.transaction)
	data = binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(data, s.lastIndex), s.valuesSum)
	return binary.BigEndian.AppendUint32(data, crc32.Checksum(data, castagnoli))
}

func readSeal(tx *bbolt.Tx) (s seal, err error) {
	data := tx.Bucket(sealBucket).Get(sealKey)
	if len(data) == sealBytes {
		s = seal{binary.BigEndian.Uint64(data), binary.BigEndian.Uint64(data[8:]), binary.BigEndian.Uint32(data[16:])}
	}
	if !bytes.Equal(data, s.encode()) {
		return s, DamageError("its record of checksums does not match its own checksum")
	}
	return s, nil
}

func sealOf(tx *bbolt.Tx) seal {
	s, cursor := seal{transaction: uint64(tx.ID())}, tx.Bucket(valueBucket).Cursor()
	_, s.lastIndex = span(tx)
	for key, value := cursor.First(); key != nil; key, value = cursor.Next() {
		for _, part := range [][]byte{keyOf(uint64(len(key))<<32 | uint64(len(value))), key, value} {
			s.valuesSum = crc32.Update(s.valuesSum, castagnoli, part)
		}
	}
	return s
}

func writeSeal(tx *bbolt.Tx) error { return tx.Bucket(sealBucket).Put(sealKey, sealOf(tx).encode()) }

func checkSeal(tx *bbolt.Tx) error {
	want, err := readSeal(tx)
	switch got := sealOf(tx); {
	case err != nil:
		return err
	case got.valuesSum != want.valuesSum:
		return DamageError("the term, the vote or this server's identity does not match its checksum")
	case got.lastIndex != want.lastIndex:
		return DamageError(fmt.Sprintf("the log ends at entry %d, and should end at %d", got.lastIndex, want.lastIndex))
	}
	return nil
}

// checkSealIfCurrent is for a file that the first release may have been the last to write.
func checkSealIfCurrent(tx *bbolt.Tx) error {
	if tx.Bucket(sealBucket) == nil {
		return nil
	}
	if s, err := readSeal(tx); err != nil || s.transaction != uint64(tx.ID()) {
		return err
	}
	return checkSeal(tx)
}
