package cow

// Begin opens the snapshot of a cause before its first change. No pause cuts it: it
// lasts until End, a mark or a rollback.
func (s *Store) Begin(cause *Cause) (id uint64, err error) {
	if err := s.checkParts(false); err != nil {
		return 0, err
	}
	s.reserve.releaseIfFull()
	err = s.exclusively(func() error {
		o, err := s.snapshotOf(cause)
		if err == nil {
			o.held, id = true, o.id
		}
		return err
	})
	return id, err
}

// End closes the snapshot of a cause, if one is open.
func (s *Store) End(cause *Cause) error {
	return s.exclusively(func() error {
		o := s.open[cause.Key]
		if o == nil {
			return nil
		}
		o.held = false // if this fails, it ends like any other
		return s.endOpen(o)
	})
}
