package tree

import "testing"

func TestALookThatMeetsALoanIsRepeated(t *testing.T) {
	var tree Tree
	tree.loansBegun.Add(1)
	during := []func(){
		func() {},
		func() { tree.loansEnded.Add(1) },
		func() { tree.loansBegun.Add(1); tree.loansEnded.Add(1) },
		func() {},
	}
	looks := 0
	err := tree.BetweenLoans(func() error {
		during[looks]()
		looks++
		return nil
	})
	if err != nil || looks != len(during) {
		t.Errorf("it returns %v after %d looks, want %d", err, looks, len(during))
	}
}
