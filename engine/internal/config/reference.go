package config

// A KeyDoc describes a key for the manual.
type KeyDoc struct{ Name, Default, About string }

// Reference describes every key, in the order of the table.
func Reference() (docs []KeyDoc) {
	for _, k := range keys {
		docs = append(docs, KeyDoc{k.name, k.preset, k.about})
	}
	return docs
}
