package effect

var tagNames = map[string]Tags{
	"workspace": InWorkspace, "scratch": InScratch, "outside": Outside, "unknown": Unknown, "tree": Tree, "root": Root, "ancestor": Ancestor,
	"shown": Shown, "listed": Listed, "moved": Moved, "captured": Captured,
	"loopback": Loopback, "remote": Remote, "private": Private, "metadata": Metadata, "address": Address,
	"login": Login, "foreign": Foreign, "sends": Sends, "deletes": Deletes, "raw": Raw, "mail": Mail,
	"file": FileData, "secret": Secret, "sensitive": Sensitive, "environ": Environ, "sysinfo": SystemInfo,
	"memory": Memory, "message": Message, "content": Content, "windows": Windows,
}

// TagNamed returns the tag that rules know by a name.
func TagNamed(name string) (Tags, bool) {
	tag, ok := tagNames[name]
	return tag, ok
}
