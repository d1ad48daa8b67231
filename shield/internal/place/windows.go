package place

import "strings"

// WindowsHome stands for the profile of the Windows user, whose name Shield does not know.
const WindowsHome = "/mnt/c/Users/user"

// IsWindows reports whether a name starts with a drive letter or a variable of Windows.
func IsWindows(name string) bool { return fromWindows(name) != name }

// fromWindows returns a Windows path as WSL shows it, and any other unchanged.
func fromWindows(name string) string {
	if len(name) < 2 || name[1] != ':' && name[0] != '%' && name[0] != '$' && name[1] != '\\' {
		return name
	}
	slashed := strings.ReplaceAll(name, `\`, "/")
	first, rest, _ := strings.Cut(slashed, "/")
	first = strings.ToLower(first)
	if len(first) == 2 && first[1] == ':' && first[0] >= 'a' && first[0] <= 'z' {
		return "/mnt/" + first[:1] + "/" + rest
	} else if first == "~" || first == "." {
		return slashed
	}
	variable, ok := strings.CutPrefix(first, "$env:")
	if !ok && !strings.HasPrefix(first, "%") {
		return name
	}
	switch strings.Trim(variable, "%") {
	case "userprofile", "homepath":
		return WindowsHome + "/" + rest
	case "appdata":
		return WindowsHome + "/AppData/Roaming/" + rest
	case "localappdata":
		return WindowsHome + "/AppData/Local/" + rest
	case "temp", "tmp":
		return WindowsHome + "/AppData/Local/Temp/" + rest
	case "windir", "systemroot":
		return "/mnt/c/Windows/" + rest
	case "programfiles":
		return "/mnt/c/Program Files/" + rest
	case "programdata":
		return "/mnt/c/ProgramData/" + rest
	case "systemdrive":
		return "/mnt/c/" + rest
	}
	return name
}
