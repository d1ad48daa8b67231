package rest

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"net/http"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/invopop/jsonschema"

	"parallax/ipc/apijson"
)

var update = flag.Bool("update", false, "rewrite openapi.json")

// The stored document is the API's promise, so this also catches a field that was renamed.
func TestTheDocumentDescribesTheRoutes(t *testing.T) {
	got, err := json.MarshalIndent(describeAPI(), "", " ")
	if err != nil {
		t.Fatal(err)
	}
	got = append(bytes.ReplaceAll(got, []byte("#/$defs/"), []byte("#/components/schemas/")), '\n')
	if *update {
		if err := os.WriteFile("openapi.json", got, 0o644); err != nil {
			t.Fatal(err)
		}
	} else if diff := cmp.Diff(string(openAPI), string(got)); diff != "" {
		t.Errorf("the API has changed; if it has only grown, run \"make generate\":\n%s", diff)
	}
}

type object = map[string]any

const about = `The API of one mounted workspace. "parallax ui --json" prints its address and a token. ` +
	`A reply may gain fields, and an enum values, in any release.`

func describeAPI() object {
	known := schemas{"Path": {
		Type:        "string",
		Description: `A name that is not UTF-8, or begins with a double quote, is in double quotes with Go's escapes: "caf\xe9".`,
	}}
	paths := map[string]object{}
	for _, r := range new(Server).routes() {
		if paths[prefix+r.path] == nil {
			paths[prefix+r.path] = object{}
		}
		paths[prefix+r.path][strings.ToLower(r.method)] = known.operation(r)
	}
	return object{
		"openapi": "3.1.0", "info": object{"title": "parallax", "version": "1", "description": about}, "paths": paths,
		"security": []object{{"token": []string{}}},
		"components": object{
			"schemas": known, "securitySchemes": object{"token": object{"type": "http", "scheme": "bearer"}},
			"responses": object{"Failure": object{"description": "A failure", "content": known.content(reflect.TypeFor[failure]())}},
		},
	}
}

// schemas collects the definitions of the named types.
type schemas jsonschema.Definitions

func (known schemas) operation(r route) object {
	op := object{"operationId": r.name, "summary": r.summary, "description": "For the owner alone."}
	switch r.access {
	case sessionsToo:
		op["description"] = "For the owner, or a session."
	case public:
		op["description"], op["security"] = "It needs no token.", []object{}
	}
	content := object{r.media: object{}}
	if r.media == "" {
		content = known.content(r.out)
	}
	op["responses"] = object{"200": object{"description": "Done", "content": content}, "default": object{"$ref": "#/components/responses/Failure"}}
	if parameters := known.parameters(r.in); parameters != nil {
		op["parameters"] = parameters
	}
	if r.method == http.MethodPost {
		op["requestBody"] = object{"required": true, "description": fmt.Sprintf("Up to %d bytes. An unknown field is refused.", r.maxBody), "content": known.content(r.in)}
	}
	return op
}

func (known schemas) parameters(t reflect.Type) (list []object) {
	for _, f := range fieldsOf(t, "path", "query", "header") {
		parameter := object{"name": f.name, "in": f.source, "required": f.required, "schema": known.of(f.Type)}
		if doc := f.Tag.Get("doc"); doc != "" {
			parameter["description"] = doc
		}
		list = append(list, parameter)
	}
	return list
}

func (known schemas) content(t reflect.Type) object {
	return object{"application/json": object{"schema": known.of(t)}}
}

func (known schemas) of(t reflect.Type) *jsonschema.Schema {
	reflector := jsonschema.Reflector{
		Anonymous: true, AllowAdditionalProperties: true, Mapper: customSchema,
		Namer: func(t reflect.Type) string {
			first := min(1, len(t.Name()))
			return strings.ToUpper(t.Name()[:first]) + t.Name()[first:]
		},
		LookupComment: func(t reflect.Type, name string) string {
			if name == "" {
				return ""
			}
			f, _ := t.FieldByName(name)
			return f.Tag.Get("doc")
		},
	}
	schema := reflector.ReflectFromType(t)
	maps.Copy(known, schema.Definitions)
	schema.Version, schema.Definitions = "", nil
	return schema
}

// customSchema describes the types that have their own way to be read or written.
func customSchema(t reflect.Type) *jsonschema.Schema {
	return map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[apijson.Path]():    {Ref: "#/$defs/Path"},
		reflect.TypeFor[json.RawMessage](): {Type: "object"},
		reflect.TypeFor[cursor]():          {Type: "string"},
		reflect.TypeFor[instant]():         {Type: "string", Format: "date-time"},
		reflect.TypeFor[id]():              {Type: "integer", Minimum: "1"},
		reflect.TypeFor[limit]():           {Type: "integer", Minimum: "1", Maximum: json.Number(fmt.Sprint(maxLimit)), Default: defaultLimit},
		reflect.TypeFor[moment]():          {Type: "string", Pattern: "^([1-9][0-9]*|now)$"},
	}[t]
}
