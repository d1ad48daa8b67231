package index

// A reading puts any number of questions to one keeper, and holds up updates meanwhile.
// Until it is closed, its goroutine must take no lock of the store's but those of the index and the journal.
type reading struct {
	*database
	keeper *child
}

// ask also makes sure that the index is whole, and has the lists up to a position.
func (r *reading) ask(listed int64, q question) (pairs, error) {
	if r.keeper != nil {
		return r.exchange(q)
	}
	r.mu.RLock()
	if r.empty || r.suspect.Load() || r.cursor.Listed.end() < listed {
		r.mu.RUnlock()
		return nil, ErrUnavailable
	}
	cursors, err := r.begin()
	if err != nil {
		return nil, err
	}
	if !cursors.are(&r.cursor) {
		return nil, r.fail(errStale)
	}
	return r.exchange(q)
}

// begin takes over the shared lock, and returns what is in cursorSpan.
func (r *reading) begin() (_ pairs, err error) {
	r.keeper = r.spare.take()
	if r.keeper == nil {
		r.keeper, err = start(r.parent, readerName)
	}
	if err != nil {
		r.mu.RUnlock()
		return nil, err
	}
	return r.exchange(question{cursorSpan})
}

func (r *reading) exchange(q question) (found pairs, _ error) {
	err := send(r.keeper.in, &q)
	if err == nil {
		err = receive(r.keeper.out, &found)
	}
	if err != nil {
		return nil, r.fail(err)
	}
	return found, nil
}

// fail closes the reading, and leaves the index to be made anew.
func (r *reading) fail(cause error) error {
	defer r.mu.RUnlock()
	r.suspect.Store(true)
	keeper := r.keeper
	r.keeper = nil
	return keeper.end(cause)
}

// Close lets updates go on. A later question begins the reading again.
func (r *reading) Close() {
	if r.keeper != nil {
		r.spare.keep(r.keeper)
		r.keeper = nil
		r.mu.RUnlock()
	}
}
