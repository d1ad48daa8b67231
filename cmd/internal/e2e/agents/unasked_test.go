//go:build matrix || agents

package agents

// askedNothing is for ordinary work, which Shield must neither hold up nor refuse.
func (w shielded) askedNothing() {
	w.t.Helper()
	if len(w.Audited("action.escalated")) > 0 {
		w.t.Errorf("Shield raised a question:\n%s", w.Run("audit", "--type", "action.escalated"))
	}
}
