package spec

import (
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"github.com/berth/berth/api"
)

const (
	// maxMillis is 4Pi, so that the sum of two amounts cannot overflow.
	maxMillis        = 4 << 50 * 1000
	maxQuantityBytes = 40
)

var quantityPattern = regexp.MustCompile(`^([+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d{1,3})?)([KMGTPE]i|[mkMGTPE])?$`)

type unit struct {
	suffix string
	size   int64
}

// units is in the order that FormatQuantity prefers them.
var units = []unit{
	{"Ei", 1 << 60}, {"Pi", 1 << 50}, {"Ti", 1 << 40}, {"Gi", 1 << 30}, {"Mi", 1 << 20},
	{"E", 1e18}, {"P", 1e15}, {"T", 1e12}, {"G", 1e9}, {"M", 1e6}, {"Ki", 1 << 10}, {"k", 1e3},
}

func countsBytes(resource string) bool {
	return resource == "memory" || resource == "disk" ||
		strings.HasSuffix(resource, "storage") || strings.HasPrefix(resource, "hugepages-")
}

// ParseQuantity returns an amount of a resource, exactly, in thousandths.
func ParseQuantity(resource string, q api.Quantity) (millis int64, err error) {
	if millis, ok := parseCommonQuantity(resource, string(q)); ok {
		return millis, nil
	}
	return parseAnyQuantity(resource, q)
}

// parseCommonQuantity reads a small whole number and its suffix, without the cost of exact fractions.
func parseCommonQuantity(resource, text string) (millis int64, ok bool) {
	number := strings.TrimRight(text, "mMGi")
	n, err := strconv.ParseUint(number, 10, 20)
	if err != nil || len(text) > maxQuantityBytes {
		return 0, false
	}
	switch text[len(number):] {
	case "":
		return int64(n) * 1000, true
	case "m":
		return int64(n), !countsBytes(resource)
	case "Mi":
		return int64(n) * 1000 << 20, true
	case "Gi":
		return int64(n) * 1000 << 30, true
	}
	return 0, false
}

func parseAnyQuantity(resource string, q api.Quantity) (millis int64, err error) {
	var parts []string
	if len(q) <= maxQuantityBytes {
		parts = quantityPattern.FindStringSubmatch(string(q))
	}
	if parts == nil {
		return 0, fmt.Errorf("%.40q is not an amount; write a number with an optional m, k, M, G, T, P, Ki, Mi, Gi, Ti or Pi", q)
	}
	number, suffix := parts[1], parts[2]
	amount, _ := new(big.Rat).SetString(number) // the pattern admits only what this reads
	for _, u := range units {
		if u.suffix == suffix {
			amount.Mul(amount, new(big.Rat).SetInt64(u.size))
		}
	}
	if suffix != "m" {
		amount.Mul(amount, new(big.Rat).SetInt64(1000))
	}
	switch {
	case amount.Sign() < 0:
		return 0, fmt.Errorf("%s is negative", q)
	case amount.Cmp(new(big.Rat).SetInt64(maxMillis)) > 0:
		return 0, fmt.Errorf("%s is too large; the limit is 4Pi", q)
	case countsBytes(resource):
		return wholeBytes(amount, number, suffix)
	case !amount.IsInt():
		return 0, fmt.Errorf("%s is finer than a thousandth", q)
	}
	return amount.Num().Int64(), nil
}

// wholeBytes refuses a fraction of a byte, as in 256m, which is a mistake for 256Mi. It rounds up a
// fraction that comes from a binary suffix, since 1.1Gi is a reasonable thing to write.
func wholeBytes(millis *big.Rat, number, suffix string) (int64, error) {
	bytes, rest := new(big.Int).QuoRem(millis.Num(), new(big.Int).Mul(millis.Denom(), big.NewInt(1000)), new(big.Int))
	switch {
	case suffix == "m" && millis.Sign() > 0:
		return 0, fmt.Errorf("%sm counts in fractions of a byte; did you mean %sMi?", number, number)
	case rest.Sign() == 0:
		return bytes.Int64() * 1000, nil
	case strings.HasSuffix(suffix, "i"):
		return (bytes.Int64() + 1) * 1000, nil
	}
	return 0, fmt.Errorf("%s%s has a fraction of a byte", number, suffix)
}

// FormatQuantity writes thousandths in a short form that ParseQuantity reads back exactly.
func FormatQuantity(resource string, millis int64) api.Quantity {
	if millis%1000 != 0 {
		return api.Quantity(strconv.FormatInt(millis, 10) + "m")
	}
	whole := millis / 1000
	if whole != 0 && (countsBytes(resource) || whole%(1<<20) == 0) {
		for _, u := range units {
			if whole%u.size == 0 {
				return api.Quantity(strconv.FormatInt(whole/u.size, 10) + u.suffix)
			}
		}
	}
	return api.Quantity(strconv.FormatInt(whole, 10))
}
