// Seeded random numbers, in place of each thread's own and the kernel's.

package runtime

// A virtualStream is a SplitMix64 generator.
type virtualStream uint64

// The streams are apart so that, say, one more map does not change every later token.
var virtualRandom struct {
	general virtualStream // Maps and math/rand.
	choices virtualStream // select, and the runtime's caches.
	kernel  virtualStream // crypto/rand.
}

//go:nosplit
func (s *virtualStream) next() uint64 {
	*s += 0x9e3779b97f4a7c15
	x := uint64(*s)
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

func (s *virtualStream) fill(bytes []byte) {
	for i := range bytes {
		bytes[i] = byte(s.next())
	}
}

// virtualSeed mixes the identity in, so that processes differ even if they get one seed.
func virtualSeed(seed uint64) {
	root := virtualStream(virtual.identity)
	root = virtualStream(root.next() ^ seed)
	virtualRandom.general = virtualStream(root.next())
	virtualRandom.choices = virtualStream(root.next())
	virtualRandom.kernel = virtualStream(root.next())
}
