package worker

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"html"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"time"

	"parallax/ipc"
)

const maxPage = 4 << 20

// fetch follows no redirect, since Shield has not judged where that leads.
func fetch(ctx context.Context, task *ipc.Task) (string, error) {
	request, err := http.NewRequestWithContext(ctx, task.Intent.Method, strings.TrimSpace(task.Intent.Url), nil)
	if err != nil {
		return "", err
	}
	request.Header.Set("User-Agent", "parallax")
	client := http.Client{Timeout: time.Minute, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	if next, err := response.Location(); err == nil && response.StatusCode/100 == 3 {
		return fmt.Sprintf("[The page has moved to %.2000q. Fetch that, if you want it.]", next), nil
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxPage))
	if err != nil {
		return "", err
	} else if bytes.IndexByte(body, 0) >= 0 {
		return "", errors.New("the page is not text; a command can download it")
	}
	text := string(body)
	if strings.Contains(response.Header.Get("Content-Type"), "html") {
		text = readable(text)
	}
	if limit := int(task.MaxOutput); len(text) > limit {
		text = fmt.Sprintf("%s\n[And %d more bytes.]", text[:limit], len(text)-limit)
	}
	if response.StatusCode >= http.StatusBadRequest {
		return text, fmt.Errorf("the server answered with status %d", response.StatusCode)
	}
	return text, nil
}

type rewrite struct {
	from *regexp.Regexp
	to   string
}

// rewrites are compiled at their first use, which spares the start of every other command.
var rewrites = sync.OnceValue(func() (all []rewrite) {
	for _, step := range [][2]string{
		{`(?is)<!--.*?-->|<script\b.*?</script>|<style\b.*?</style>|<svg\b.*?</svg>`, ""},
		{`(?is)<a\s[^>]*?href="([^"#][^"]*)"[^>]*>(.*?)</a>`, "$2 ($1)"},
		{`(?i)</?(p|div|br|li|tr|h[1-6]|pre|title|section|article|blockquote|d[dt])\b[^>]*>`, "\n"},
		{`(?i)</t[dh]>`, "\t"},
		{`<[!/a-zA-Z][^>]*>`, ""},
		{`(?:[ \t\r]*\n){2,}`, "\n\n"},
	} {
		all = append(all, rewrite{regexp.MustCompile(step[0]), step[1]})
	}
	return all
})

// readable leaves the text of a page, and the targets of its links.
func readable(page string) string {
	for _, r := range rewrites() {
		page = r.from.ReplaceAllString(page, r.to)
	}
	return strings.TrimSpace(html.UnescapeString(page))
}
