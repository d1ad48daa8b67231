package config

import (
	"fmt"
	"math"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
)

const (
	day  = 24 * time.Hour
	week = 7 * day

	// These keep the audit entry for a change of a list within the limit on a line.
	maxPatterns      = 256
	maxPatternLength = 255
)

func readChoice[T ~string](into *T, value string, choices ...T) (string, error) {
	*into = T(strings.ToLower(value))
	if !slices.Contains(choices, *into) {
		return "", fmt.Errorf("%.80q is not one of %q", value, choices)
	}
	return string(*into), nil
}

// grouped matches a number in threes. Any other comma may be a decimal one, and 1,5GB is not 15GB.
var grouped = regexp.MustCompile(`^[1-9]\d{0,2}([,_ ]\d{3})+( ?[^\d,_ ][^,]*)?$`)

func ungroup(value string) string {
	if !grouped.MatchString(value) {
		return value
	}
	return strings.NewReplacer(",", "", "_", "", " ", "").Replace(value)
}

func readCount(into *int, value string) (_ string, err error) {
	*into, err = strconv.Atoi(ungroup(value))
	if err != nil || *into < 0 {
		return "", fmt.Errorf("%.80q is not a whole number such as 5000, or 0 for no limit", value)
	}
	return strconv.Itoa(*into), nil
}

func readDays(into *time.Duration, value string) (string, error) {
	const most = 100_000 // a Duration holds little more
	days, err := strconv.ParseFloat(value, 64)
	if err != nil || math.IsNaN(days) || math.Signbit(days) || days > most {
		return "", fmt.Errorf("%.80q is not a number of days up to %d such as 30 or 0.5, or 0 for no limit", value, most)
	}
	*into = time.Duration(math.Ceil(days * float64(day))) // never down to 0, which is no limit
	return strconv.FormatFloat(days, 'f', -1, 64), nil
}

type unit struct {
	name string
	size int64
}

// exactly writes n in the first unit that divides it.
func exactly(n int64, units ...unit) string {
	for _, u := range units {
		if n != 0 && n%u.size == 0 {
			return strconv.FormatInt(n/u.size, 10) + u.name
		}
	}
	return strconv.FormatInt(n, 10)
}

func readSize(into *int64, value string) (string, error) {
	plain := ungroup(value)
	size, err := humanize.ParseBytes(plain)
	if err != nil || strings.Contains(plain, ",") || size == 0 && strings.ContainsAny(plain, "123456789") {
		return "", fmt.Errorf("%.80q is not a size such as 500MB or 1.5GiB, or 0 for no limit", value)
	} else if size > 1<<53 { // beyond that, the parser rounds
		return "", fmt.Errorf("%.80q is too large; 0 is no limit", value)
	}
	*into = int64(size)
	return exactly(*into, unit{"TiB", 1 << 40}, unit{"TB", 1e12}, unit{"GiB", 1 << 30}, unit{"GB", 1e9},
		unit{"MiB", 1 << 20}, unit{"MB", 1e6}, unit{"KiB", 1 << 10}, unit{"kB", 1e3}), nil
}

func readDuration(into *time.Duration, value string) (_ string, err error) {
	*into, err = ParseDuration(value)
	return exactly(into.Milliseconds(), unit{"w", week.Milliseconds()}, unit{"d", day.Milliseconds()},
		unit{"h", 3600e3}, unit{"m", 60e3}, unit{"s", 1e3}, unit{"ms", 1}), err
}

var (
	durationPart  = regexp.MustCompile(`^(\d+\.?\d*|\.\d+) *([a-zA-Z]+) *`)
	durationUnits = map[string]time.Duration{
		"ms": time.Millisecond,
		"s":  time.Second, "sec": time.Second, "secs": time.Second, "second": time.Second, "seconds": time.Second,
		"m": time.Minute, "min": time.Minute, "mins": time.Minute, "minute": time.Minute, "minutes": time.Minute,
		"h": time.Hour, "hr": time.Hour, "hrs": time.Hour, "hour": time.Hour, "hours": time.Hour,
		"d": day, "day": day, "days": day,
		"w": week, "week": week, "weeks": week,
	}
)

// ParseDuration reads forms such as 0, 90s, 1h30m, 1.5d and "2 weeks", to the millisecond.
func ParseDuration(text string) (time.Duration, error) {
	rest := strings.TrimSpace(text)
	if rest == "0" {
		return 0, nil
	}
	var milliseconds float64
	for {
		part := durationPart.FindStringSubmatch(rest)
		if part == nil || durationUnits[strings.ToLower(part[2])] == 0 {
			return 0, fmt.Errorf("%.80q is not a duration such as 90s, 30m, 12h, 1d or 2w", text)
		} else if part[2] == "M" {
			return 0, fmt.Errorf("%.80q could be minutes or months; write m for minutes, and 30d for a month", text)
		}
		n, _ := strconv.ParseFloat(part[1], 64) // too many digits give infinity
		milliseconds += n * float64(durationUnits[strings.ToLower(part[2])].Milliseconds())
		if milliseconds > float64(math.MaxInt64/time.Millisecond) {
			return 0, fmt.Errorf("%.80q is too long a time", text)
		}
		rest = rest[len(part[0]):]
		if rest == "" {
			return time.Duration(math.Round(milliseconds)) * time.Millisecond, nil
		}
	}
}

func items(list string) (all []string) {
	for item := range strings.SplitSeq(list, ",") {
		item = strings.TrimSpace(item)
		if item != "" {
			all = append(all, item)
		}
	}
	return all
}

func readPatterns(into *[]string, value string) (string, error) {
	patterns := items(value)
	if len(patterns) > maxPatterns {
		return "", fmt.Errorf("there are %d patterns, and the limit is %d", len(patterns), maxPatterns)
	}
	for i, item := range patterns {
		pattern := strings.TrimSpace(strings.TrimSuffix(strings.TrimPrefix(item, "**/"), "/")) // as in .gitignore
		_, err := path.Match(pattern, "")
		if err != nil || pattern == "" || len(pattern) > maxPatternLength || !utf8.ValidString(pattern) ||
			strings.ContainsFunc(pattern, func(r rune) bool { return r == '/' || !unicode.IsPrint(r) }) {
			return "", fmt.Errorf("%.80q is not a pattern for the name of one directory, such as build or *.egg-info", item)
		}
		patterns[i] = pattern
	}
	*into = patterns
	return strings.Join(patterns, ", "), nil
}
