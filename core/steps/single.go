package steps

// What a driver needs that takes its steps one at a time.

import (
	"ferntask/internal/status"
	"ferntask/reactor"
)

// Vacate withdraws the step's wait, if it has one, so that it can be given another.
func (d *Driver) Vacate(step int64) status.Code {
	if uint64(step) >= uint64(len(d.claims)) {
		return d.admit(step)
	}
	if ref := d.claims[step]; d.Holds(uint32(step), ref) {
		d.DropClaim(ref)
	}
	return status.OK
}

// AwaitNew follows Vacate. It makes the step wait for a token that has just been registered.
func (d *Driver) AwaitNew(step int64, t reactor.Token) {
	d.claims[step], _ = d.ClaimNew(uint32(step), t)
}

// ObeyOne carries out one order.
func (d *Driver) ObeyOne(o Order) status.Code {
	orders := [1]Order{o}
	_, code := d.obey(orders[:])
	return code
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
