package blobs

import "parallax/cow/internal/tree"

// SumSize is how many bytes the blob of a digest holds.
const SumSize = int64(len(tree.Sum{}))

// PutSum keeps the digest of a file where it can be erased with the file. It may run beside Put.
func (s *Store) PutSum(sum tree.Sum) (ref Ref, err error) {
	blob := append(make([]byte, saltSize), sum[:]...)
	ref.Digest = saltAndDigest(blob)
	ref.Pos, err = s.Append(blob)
	return ref, err
}

// CheckSum fails with ErrDamaged unless the blob holds this digest.
func (s *Store) CheckSum(ref Ref, sum tree.Sum) error {
	want, err := s.Get(ref, SumSize)
	if err == nil && tree.Sum(want) != sum {
		return ErrDamaged
	}
	return err
}
