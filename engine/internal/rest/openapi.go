package rest

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"time"
)

type object = map[string]any

const about = `The API of one mounted workspace. "parallax ui --json" prints its address and a token. ` +
	`A reply may gain fields, and an enum values, in any release.`

// document describes the routes from the very types that serve them.
func (s *Server) document(context.Context, empty) (object, error) {
	paths, known := map[string]object{}, schemas{}
	for _, r := range s.routes() {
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
	}, nil
}

// schemas are those of the named types that have been met.
type schemas map[string]object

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
	var parameters []object
	for _, f := range fieldsOf(r.in) {
		if f.place != "json" {
			parameters = append(parameters, described(f, object{"name": f.name, "in": f.place, "required": f.required, "schema": known.of(f.Type)}))
			op["parameters"] = parameters
		}
	}
	if r.method == http.MethodPost {
		op["requestBody"] = object{"required": true, "description": fmt.Sprintf("Up to %d bytes. An unknown field is refused.", r.maxBody), "content": known.content(r.in)}
	}
	return op
}

func (known schemas) content(t reflect.Type) object {
	return object{"application/json": object{"schema": known.of(t)}}
}

func described(f field, o object) object {
	if doc := f.Tag.Get("doc"); doc != "" {
		o["description"] = doc
	}
	if values := f.Tag.Get("enum"); values != "" {
		o["enum"] = strings.Fields(values)
	}
	return o
}

func (known schemas) of(t reflect.Type) object {
	switch t {
	case reflect.TypeFor[time.Time]():
		return object{"type": "string", "format": "date-time"}
	case reflect.TypeFor[[]byte]():
		return object{"type": "string", "contentEncoding": "base64"}
	case reflect.TypeFor[json.RawMessage](), reflect.TypeFor[object]():
		return object{"type": "object"}
	case reflect.TypeFor[id]():
		return object{"type": "integer", "minimum": 1}
	case reflect.TypeFor[limit]():
		return object{"type": "integer", "minimum": 1, "maximum": maxLimit, "default": defaultLimit}
	case reflect.TypeFor[moment]():
		return object{"type": "string", "pattern": "^([1-9][0-9]*|now)$"}
	case reflect.TypeFor[path]():
		return known.named(t, object{"type": "string", "description": `A name that is not UTF-8, or begins with a double quote, is in double quotes with Go's escapes: "caf\xe9".`})
	}
	switch t.Kind() {
	case reflect.Pointer:
		return known.of(t.Elem())
	case reflect.Slice:
		return object{"type": "array", "items": known.of(t.Elem())}
	case reflect.Struct:
		return known.named(t, known.ofStruct(t))
	case reflect.String:
		return object{"type": "string"}
	case reflect.Bool:
		return object{"type": "boolean"}
	}
	return object{"type": "integer"}
}

func (known schemas) named(t reflect.Type, schema object) object {
	name := strings.ToUpper(t.Name()[:1]) + t.Name()[1:]
	known[name] = schema
	return object{"$ref": "#/components/schemas/" + name}
}

func (known schemas) ofStruct(t reflect.Type) object {
	properties, required := object{}, []string{}
	for _, f := range fieldsOf(t) {
		if f.place != "json" {
			continue
		}
		properties[f.name] = described(f, known.of(f.Type))
		if f.required {
			required = append(required, f.name)
		}
	}
	return object{"type": "object", "properties": properties, "required": required}
}
