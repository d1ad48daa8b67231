package cow

// A debt is what a failure has left for later: the End of a rollback, or the repair of a
// change that was half done. Nothing else is changed or recorded before it is paid, so
// after a crash, recovery finds it at the end of the journal.

func (s *Store) owe(debt func() error) {
	s.debts = append(s.debts, debt)
	s.stir()
}

func (s *Store) payDebts() error {
	owed := s.debts
	s.debts = nil // paying writes to the journal
	for i, pay := range owed {
		if err := pay(); err != nil {
			s.debts = append(s.debts, owed[i:]...)
			return err
		}
	}
	return nil
}

// journalEnd returns a position before which every record has its verdict.
func (s *Store) journalEnd() (int64, error) {
	if err := s.payDebts(); err != nil {
		return 0, err
	}
	return s.journal.Rest()
}
