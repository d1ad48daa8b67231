package engine

// web is the REST API and the page.
type web struct{}

// openWeb serves them while the settings ask for it.
func (s *server) openWeb() {}

func (s *server) closeWeb() {}
