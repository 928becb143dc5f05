package target

// Reservation is what a run needs for itself while it applies. It is on
// selectors, so it covers instance keys that do not exist yet. A full apply
// writes the root Address.
type Reservation struct {
	Read  Set `json:"read"`
	Write Set `json:"write"`
}

// Conflict returns a selector of r that keeps the two from being held
// together. Reads share; a write conflicts with anything that overlaps it.
func (r Reservation) Conflict(other Reservation) (Address, bool) {
	for address := range r.Write.All() {
		if other.Write.Overlaps(address) || other.Read.Overlaps(address) {
			return address, true
		}
	}
	for address := range r.Read.All() {
		if other.Write.Overlaps(address) {
			return address, true
		}
	}
	return Address{}, false
}
