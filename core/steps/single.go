package steps

// What a driver needs that takes its steps one at a time.

import (
	"ferntask/internal/status"
	"ferntask/reactor"
)

// Vacate withdraws the step's wait, if it has one, so that it can be given another.
func (d *Driver) Vacate(step int64) status.Code {
	if uint64(step) >= uint64(d.highest) {
		return d.admit(step)
	}
	if ref := d.claims[step]; d.Holds(uint32(step), ref) {
		d.DropClaim(ref)
	}
	return status.OK
}

// Replace carries out one order. A new wait takes the place of the step's present one.
func (d *Driver) Replace(o Order) status.Code {
	if uint64(o.Kind) <= Sleep {
		if code := d.Vacate(o.Step); code != status.OK {
			return code
		}
	}
	orders := [1]Order{o}
	_, code := d.obey(orders[:])
	return code
}

// Next takes the step that woke first and gives its number, or Again if there is none.
func (d *Driver) Next(woken *[1]reactor.Woken) int64 {
	switch n := d.collect(woken[:]); n {
	case 1:
		return woken[0].Claimant
	case int64(status.NoMemory):
		return n
	}
	return int64(status.Again)
}

// Readiness gives Again if a round would have to wait or, outside a batch, a poll.
func (d *Driver) Readiness() status.Code {
	if d.driving {
		if waiting, hopeless := d.Claims(); !d.HasCompletions() && waiting > hopeless {
			return status.Again
		}
	} else if d.Completed() == 0 && d.Pending() > 0 {
		return status.Again
	}
	return status.OK
}
