//go:build explore && race

package explore

import "runtime"

const detectsRaces = true

func hideFromDetector() { runtime.RaceDisable() }
func showToDetector()   { runtime.RaceEnable() }
