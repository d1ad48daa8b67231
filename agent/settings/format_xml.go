package settings

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"html"
	"io"
	"strings"
	"unicode/utf8"
)

// An element knows where it lies in the text, so that all else can stay as it was written.
type element struct {
	xml.StartElement
	start, inside, insideEnd, end int
	text                          string
	children                      []*element
}

// xmlFormat calls an element by its name and its id, as in "server=central". One with the
// attributes key and value is the entry that they spell.
func xmlFormat(text string, edit editor) (string, error) {
	root, splices, err := parseXML(text)
	if err != nil {
		return "", err
	}
	for _, top := range root.children {
		for _, child := range top.children {
			splices = append(splices, child.edits("", edit)...)
		}
	}
	return spliced(text, splices), nil
}

func parseXML(text string) (root *element, comments []splice, _ error) {
	const deepest = 100
	decoder := xml.NewDecoder(strings.NewReader(readableAsUTF8(text)))
	decoder.Entity = xml.HTMLEntity
	decoder.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil }
	open := []*element{{}}
	for {
		start := int(decoder.InputOffset())
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return open[0], comments, nil
		} else if err != nil || len(open) > deepest {
			line, _ := decoder.InputPos()
			return nil, nil, fmt.Errorf("line %d is not XML", line)
		}
		end, last := int(decoder.InputOffset()), open[len(open)-1]
		switch token := token.(type) {
		case xml.StartElement:
			child := &element{StartElement: token.Copy(), start: start, inside: end}
			last.children, open = append(last.children, child), append(open, child)
		case xml.EndElement:
			last.insideEnd, last.end, open = start, end, open[:len(open)-1]
		case xml.CharData:
			last.text += string(token)
		case xml.Comment:
			comments = append(comments, splice{start, end, ""})
		case xml.ProcInst:
			if strings.Contains(strings.ToLower(string(token.Inst)), "utf-16") { // which the text no longer is
				comments = append(comments, splice{start, end, ""})
			}
		}
	}
}

// readableAsUTF8 keeps every offset.
func readableAsUTF8(text string) string {
	if utf8.ValidString(text) {
		return text
	}
	ascii := []byte(text)
	for i, b := range ascii {
		if b >= utf8.RuneSelf {
			ascii[i] = '?'
		}
	}
	return string(ascii)
}

func (e *element) attribute(name string) string {
	for _, a := range e.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

func (e *element) label() string {
	for _, child := range e.children {
		if child.Name.Local == "id" {
			return e.Name.Local + "=" + strings.TrimSpace(child.text)
		}
	}
	return cmp.Or(e.attribute("key"), e.Name.Local)
}

func (e *element) edits(above string, edit editor) (splices []splice) {
	key, paired := joinKey(above, e.label()), e.attribute("key") != ""
	for _, child := range e.children {
		splices = append(splices, child.edits(key, edit)...)
	}
	old := cmp.Or(e.attribute("value"), strings.TrimSpace(e.text))
	switch value, keep := edit(entry{key: key, value: old}); {
	case keep && value == old:
		return splices
	case !keep || !paired && e.attribute("value") != "":
		return []splice{{e.start, e.end, ""}}
	case paired:
		return []splice{{e.start, e.end, fmt.Sprintf(`<%s key="%s" value="%s"/>`, e.Name.Local, html.EscapeString(e.attribute("key")), html.EscapeString(value))}}
	default:
		return []splice{{e.inside, e.insideEnd, html.EscapeString(value)}}
	}
}
