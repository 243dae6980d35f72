package reactor

// Dice are a linear congruential generator, with Knuth's constants.
type Dice uint64

// Seeded scrambles the seed, so that neighbours have nothing in common.
func Seeded(seed uint64) Dice {
	for range 3 {
		seed = (seed ^ seed>>31 + 1) * 0x9e3779b97f4a7c15
	}
	return Dice(seed)
}

// Below takes the high bits.
func (d *Dice) Below(n uint32) uint32 {
	*d = *d*6364136223846793005 + 1442695040888963407
	return uint32(uint64(*d) >> 32 * uint64(n) >> 32)
}
