package shield

import (
	"fmt"
	"slices"
	"sync"
	"time"
)

// limits count an Evaluator's requests.
type limits struct {
	perMinute, perDay int
	save              func(Spending) error
	now               func() time.Time

	mu     sync.Mutex
	spent  Spending
	recent []time.Time // of the last minute
	resume time.Time   // before which the server wants no request
}

func (l *limits) pause(wait time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.resume = l.now().Add(wait)
}

// take counts a request, or returns why there may be none. A request that fails has been counted too.
func (l *limits) take() (refusal Outcome, _ error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := l.now()
	l.recent = slices.DeleteFunc(l.recent, func(t time.Time) bool { return now.Sub(t) >= time.Minute })
	next := Spending{now.UTC().Format(time.DateOnly), 1}
	if l.spent.Day == next.Day {
		next.Requests += l.spent.Requests
	}
	switch {
	case next.Requests > l.perDay:
		return OverBudget, nil
	case len(l.recent) >= l.perMinute || now.Before(l.resume):
		return RateLimited, nil
	case l.save != nil:
		if err := l.save(next); err != nil {
			return Failed, fmt.Errorf("saving the evaluator's budget: %w", err)
		}
	}
	l.spent, l.recent = next, append(l.recent, now)
	return "", nil
}
