package sandbox

import (
	"fmt"
	"os"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
)

// The versions of Landlock that first restrict each thing.
const (
	abiTruncate = 3
	abiSignals  = 6
	abiSockets  = 9
)

var versions = []landlock.Config{
	abiTruncate: landlock.V3, landlock.V4, landlock.V5, landlock.V6, landlock.V7, landlock.V8, landlock.V9, landlock.V10, landlock.V11,
}

const (
	reading  = ll.AccessFSReadDir | ll.AccessFSReadFile | ll.AccessFSExecute
	changing = ll.AccessFSWriteFile | ll.AccessFSTruncate | ll.AccessFSRefer | ll.AccessFSRemoveDir | ll.AccessFSRemoveFile |
		ll.AccessFSMakeDir | ll.AccessFSMakeReg | ll.AccessFSMakeSock | ll.AccessFSMakeFifo | ll.AccessFSMakeSym
	ofFiles = ll.AccessFSReadFile | ll.AccessFSExecute | ll.AccessFSWriteFile | ll.AccessFSTruncate | ll.AccessFSIoctlDev | ll.AccessFSResolveUnix
)

var rights = [...]landlock.AccessFSSet{
	list:   ll.AccessFSReadDir,
	read:   reading,
	write:  reading | changing | ll.AccessFSIoctlDev,
	device: reading | ll.AccessFSWriteFile | ll.AccessFSTruncate | ll.AccessFSIoctlDev,
	own:    reading | changing | ll.AccessFSResolveUnix,
}

// usableABI is the newest version that the kernel, this program and a limit other than 0 allow.
func usableABI(limit int) (int, error) {
	abi, err := ll.LandlockGetABIVersion()
	if err != nil {
		return 0, failure(`add "landlock" to the kernel's lsm= option; "parallax mount" works without it`, "the kernel offers no Landlock: %v", err)
	} else if abi < abiTruncate {
		return 0, failure(`use Linux 6.2 or later; "parallax mount" works without it`, "the kernel has Landlock ABI %d, which cannot keep a file from being truncated", abi)
	}
	if limit != 0 {
		abi = min(abi, limit)
	}
	return min(abi, len(versions)-1), nil
}

// ruleset is one for files, ports and scopes together: a second would refuse renames across directories.
func (p *plan) ruleset(abi int, restricted bool) (*os.File, error) {
	version := versions[abi]
	config := landlock.Config{HandledAccessFS: version.HandledAccessFS, Scoped: version.Scoped}
	if restricted {
		// No port is allowed, as a port names no host. The broker connects for the session.
		config.HandledAccessNet = version.HandledAccessNet &^ (ll.AccessNetBindTCP | ll.AccessNetBindUDP)
	}
	var rules []landlock.Rule
	for _, g := range p.grants {
		allowed := rights[g.access] & config.HandledAccessFS
		if !g.dir {
			allowed &= ofFiles
		}
		rules = append(rules, landlock.PathAccess(allowed, g.path).IgnoreIfMissing())
	}
	fd, _, err := config.NewRulesetFD(rules...)
	if err != nil {
		return nil, fmt.Errorf("make the sandbox's rules: %w", err)
	}
	return os.NewFile(uintptr(fd), "ruleset"), nil
}
