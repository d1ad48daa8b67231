//go:build !amd64 && !arm64

package sandbox

var olderSignatures map[int32]signature
