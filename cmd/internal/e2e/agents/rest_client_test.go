package agents

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"
)

// A restClient calls the REST API with one token, and holds every reply against the
// OpenAPI document that the daemon serves.
type restClient struct {
	w               shielded
	URL, API, Token string
	spec            *openAPI
}

type openAPI struct {
	Paths      map[string]map[string]operation
	Components struct {
		Schemas   map[string]*jsonschema.Schema
		Responses map[string]payloads
	}
	succeeded sync.Map // by the operation's id
}

type operation struct {
	OperationID, Description string
	RequestBody              payloads
	Responses                map[string]payloads
}

type payloads struct {
	Content map[string]struct{ Schema *jsonschema.Schema }
}

// rest starts the API, and returns the owner's client.
func (w shielded) rest() restClient {
	w.t.Helper()
	c := restClient{w: w, spec: &openAPI{}}
	w.Check(json.Unmarshal([]byte(w.Run("ui", "--json")), &c))
	response, err := c.as("").send(w.t.Context(), http.MethodGet, "/openapi.json", "")
	w.Check(err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	w.Check(err)
	w.Check(json.Unmarshal([]byte(strings.ReplaceAll(string(text), "#/components/schemas/", "#/$defs/")), c.spec))
	for _, schema := range c.spec.Components.Schemas {
		if schema.Type == "object" { // so that a field which the document lacks is a failure
			schema.AdditionalProperties = &jsonschema.Schema{Not: &jsonschema.Schema{}}
		}
	}
	return c
}

func (c restClient) as(token string) restClient {
	c.Token = token
	return c
}

// send takes headers as names and values in turn.
func (c restClient) send(ctx context.Context, method, route, body string, headers ...string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.API+route, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if c.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.Token)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host, request.Close = request.Header.Get("Host"), true
	return new(http.Transport).RoundTrip(request)
}

type restReply struct {
	status int
	header http.Header
	text   string
	json   fields
}

// try is safe on any goroutine.
func (c restClient) try(ctx context.Context, method, route, body string, headers ...string) (r restReply, _ error) {
	response, err := c.send(ctx, method, route, body, headers...)
	if err != nil {
		return r, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	r = (restReply{status: response.StatusCode, header: response.Header, text: string(text)})
	if err != nil {
		return r, err
	}
	op, promised := c.spec.find(method, route), c.spec.Components.Responses["Failure"]
	if r.status == http.StatusOK {
		promised = op.Responses["200"]
		c.spec.succeeded.Store(op.OperationID, true)
		if err := c.spec.check(op.RequestBody.Content["application/json"].Schema, body, new(fields)); err != nil {
			return r, fmt.Errorf("%s %s took a body that the document forbids: %w", method, route, err)
		}
	}
	media, known := promised.Content[r.header.Get("Content-Type")]
	if !known {
		return r, fmt.Errorf("%s %s: the document has no reply %d of type %q", method, route, r.status, r.header.Get("Content-Type"))
	} else if err := c.spec.check(media.Schema, r.text, &r.json); err != nil {
		return r, fmt.Errorf("%s %s: %w in %s", method, route, err, r.text)
	}
	return r, nil
}

func (spec *openAPI) find(method, route string) operation {
	route, _, _ = strings.Cut(route, "?")
	for pattern, operations := range spec.Paths {
		if regexp.MustCompile("^" + regexp.MustCompile(`\{\w+\}`).ReplaceAllString(pattern, "[^/]+") + "$").MatchString("/v1" + route) {
			return operations[strings.ToLower(method)]
		}
	}
	return operation{}
}

func (spec *openAPI) check(schema *jsonschema.Schema, text string, into *fields) error {
	if schema == nil {
		return nil
	}
	whole := *schema
	whole.Defs = spec.Components.Schemas
	resolved, err := whole.Resolve(nil)
	if err == nil {
		err = json.Unmarshal([]byte(text), into)
	}
	if err != nil {
		return err
	}
	return resolved.Validate(*into)
}

func (c restClient) expect(status int, method, route, body string, headers ...string) restReply {
	c.w.t.Helper()
	r, err := c.try(c.w.t.Context(), method, route, body, headers...)
	c.w.Check(err)
	if r.status != status {
		c.w.t.Fatalf("%s %s %.200s: want %d, got %d %s", method, route, body, status, r.status, r.text)
	}
	return r
}

func (c restClient) get(format string, args ...any) restReply {
	c.w.t.Helper()
	return c.expect(http.StatusOK, http.MethodGet, fmt.Sprintf(format, args...), "")
}

func (c restClient) post(route string, body fields) restReply {
	c.w.t.Helper()
	text, err := json.Marshal(body)
	c.w.Check(err)
	return c.expect(http.StatusOK, http.MethodPost, route, string(text))
}

// at follows names with dots between them, through lists too, and joins what it finds with spaces.
func (r restReply) at(names string) string {
	found := []any{r.json}
	for name := range strings.SplitSeq(names, ".") {
		var next []any
		for _, value := range found {
			switch inner := value.(fields)[name].(type) {
			case nil:
			case []any:
				next = append(next, inner...)
			default:
				next = append(next, inner)
			}
		}
		found = next
	}
	return strings.TrimSuffix(fmt.Sprintln(found...), "\n")
}

func (c restClient) has(r restReply, names, want string) {
	c.w.t.Helper()
	if got := r.at(names); got != want {
		c.w.t.Fatalf("%s is %q, want %q, in %s", names, got, want, r.text)
	}
}

// all joins what each page of a list has at names. The route ends with the cursor's parameter.
func (c restClient) all(route, cursor, names string) string {
	c.w.t.Helper()
	var found []string
	for r := c.get("%s", route); ; r = c.get("%s&%s=%s", route, cursor, r.at("next")) {
		found = append(found, strings.Fields(r.at(names))...)
		if r.at("next") == "" {
			return strings.Join(found, " ")
		}
	}
}
