//go:build explore && !race

package explore

const detectsRaces = false

func hideFromDetector() {}
func showToDetector()   {}
