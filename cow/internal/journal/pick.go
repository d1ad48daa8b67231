package journal

import "slices"

// Pick returns the records at some positions, which ascend. It reads neighbours together, and
// does not say which are voided.
func (j *Journal) Pick(positions []int64) ([]*Record, error) {
	const maxGap, maxWindow, usualFrame = 16 << 10, 256 << 10, 512
	records := make([]*Record, 0, len(positions))
	for len(positions) > 0 {
		start, n := positions[0], 1
		for n < len(positions) && positions[n]-positions[n-1] <= maxGap && positions[n]-start <= maxWindow {
			n++
		}
		window, err := j.read(start, positions[n-1]-start+usualFrame)
		if err != nil {
			return nil, err
		}
		for _, pos := range positions[:n] {
			r, err := j.atIn(window[min(pos-start, int64(len(window))):], pos)
			if err != nil {
				return nil, err
			}
			records = append(records, r)
		}
		positions = positions[n:]
	}
	return records, nil
}

// atIn is At for a caller that has read some bytes from pos on.
func (j *Journal) atIn(data []byte, pos int64) (*Record, error) {
	if size := frameSize(data, pos); size > 0 {
		data = slices.Clone(data[:size]) // or the record would keep all of them
		return frame{pos, data, data[headerSize:]}.record(), nil
	}
	return j.At(pos)
}
