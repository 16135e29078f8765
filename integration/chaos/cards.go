package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/berth/berth/api"
)

var errCardOverCommitted = errors.New("a card is over-committed")

// wholeCard is what one card has, in thousandths.
const wholeCard = 1000

// checkCards wants each placement to have the cards that it needs and to keep them, and no card to be given away twice.
func checkCards(r *record) error {
	return r.replay(func(s step) error {
		for _, p := range s.after.residents {
			cards, need := p.Devices[gpu], millis(p.workload.Resources[gpu])
			if len(cards) != (need+wholeCard-1)/wholeCard || len(slices.Compact(slices.Sorted(slices.Values(cards)))) != len(cards) {
				return fmt.Errorf("placement %d needs %dm, and has the cards %v", p.ID, need, cards)
			}
			if old, existed := s.before.find(p.ID); existed && len(cards) > 0 && len(old.Devices[gpu]) > 0 && !slices.Equal(old.Devices[gpu], cards) {
				return fmt.Errorf("the cards of placement %d have changed", p.ID)
			}
			for _, card := range cards {
				if !slices.Contains(p.host.Devices[gpu], card) {
					return fmt.Errorf("placement %d has the card %s, which %s lacks", p.ID, card, p.Host)
				}
				if used := cardUse(p.Host, card, s.after.residents); used > wholeCard {
					return fmt.Errorf("%w: %dm of the card %s on %s", errCardOverCommitted, used, card, p.Host)
				}
			}
		}
		return nil
	})
}

// cardUse returns the thousandths of one card that some placements reserve.
func cardUse(host, card string, among []resident) (used int) {
	for _, p := range among {
		if p.Host == host && slices.Contains(p.Devices[gpu], card) {
			used += min(wholeCard, millis(p.workload.Resources[gpu]))
		}
	}
	return used
}

// millis reads a quantity that a server wrote, or nothing, in thousandths.
func millis(q api.Quantity) int {
	digits, isMillis := strings.CutSuffix(cmp.Or(string(q), "0"), "m")
	n, err := strconv.ParseFloat(digits, 64)
	if err != nil {
		panic(err) // a check that read it as 0 would pass
	}
	if !isMillis {
		n *= 1000
	}
	return int(math.Round(n))
}
