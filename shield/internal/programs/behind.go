package programs

import (
	"path"
	"slices"
	"strings"

	"parallax/internal/lazy"
	"parallax/shield/internal/effect"
)

// Any program may start the command that stands among its arguments. So each word that could name a program
// is tried as the start of one. A wrong guess costs nothing, since no rule knows the word, unless the words
// only mention a command. The lists below tell those cases; no list has the wrappers.
const (
	// takeText are programs whose arguments are never a command.
	takeText = "echo printf man info tldr whatis apropos which whereis type help grep egrep fgrep rg ag ack logger say espeak cowsay figlet " +
		"toilet banner wall notify-send zenity dialog whiptail terminal-notifier claude codex gemini aider llm ollama howdoi cheat"
	// takeNames are programs whose arguments name packages, tests, files or resources.
	takeNames = "git gh glab hg svn jj apt apt-get apt-cache apt-mark aptitude dpkg yum dnf zypper apk pacman brew snap port choco winget scoop " +
		"npm pip gem cargo rustup go cpan cpanm luarocks mvn mvnw gradle gradlew ninja cmake ctest meson bazel make gmake just task rake " +
		"tox nox pytest py.test unittest nosetests jest vitest mocha rspec phpunit bats playwright cypress bashate checkbashisms flake8 mypy pyright " +
		"eza exa lsd lsof ncdu cloc tokei scc getent groups nix-env supervisorctl code codium subl emacs open xdg-open systemctl service journalctl pkill killall terraform tofu helm aws gsutil " +
		"docker podman nerdctl docker-compose podman-compose kubectl oc psql mysql mariadb mongo mongosh redis-cli valkey-cli sqlcmd cc gcc g++ c++ clang clang++ ld ar javac rustc tsc"
	// namingVerbs are subcommands whose arguments are names or text.
	namingVerbs = "i install inject uninstall reinstall add remove require update upgrade search find show view list info describe explain help docs why " +
		"test tests lint check note comment commit log post send ask completion generate restart status logs"
	// startingVerbs are subcommands that a command may follow.
	startingVerbs = "exec x run execute with dlx"
	// everydayWords name programs, and are as likely to be another program's subcommand.
	everydayWords = "rm rmdir cp mv ln install link unlink touch truncate trash wipe shred patch mkdir mount umount kill shutdown reboot halt poweroff " +
		"init format service set unset export alias eval source . read history date at batch watch script time env find ls dir cat head tail more less " +
		"view sort diff join cut mail host ping http https ssh su login passwd adduser useradd userdel stress route net reg sc pass security " +
		"code tor screen parallel command exec trap cd zip stat file tree wait hash id"
	proseWords = "a an the is are was were be been has have not never don't do does did must should will please and or to of for if it this that failed done"

	maxGuesses = 32
	maxGuessed = 64 << 10 // bytes of arguments, over all guesses
)

// behind reads the command that a program which Shield does not know may start.
// With isOwn it is the project's, which is as likely to take a command as text, to test or to store.
func (r *Reader) behind(c call, isOwn bool) {
	if r.CanWait() || startsNothing(c) {
		return
	}
	r.Subshell(func() {
		s := search{Reader: r, call: c, isOwn: isOwn, size: len(join(c.args).Text)}
		for i := 0; i < len(c.args) && s.try(i); i++ {
			s.before = c.args[i].Text
			verb, _, _ := strings.Cut(s.before, "-")
			s.starts = s.starts || oneOf(verb, "exec run")
		}
	})
}

// checker matches the names of programs that only look at files.
var checker = lazy.Regexp(`(lint|fmt|check|sum|-doc)$`)

// startsNothing reports whether no command among a call's arguments is left to be found.
func startsNothing(c call) bool {
	if len(containedCommand(c)) > 0 {
		return true
	} else if len(c.args) > 0 && oneOf(c.args[0].Text, "exec explore") {
		return oneOf(c.name, takeText)
	}
	return oneOf(c.name, takeText) || oneOf(c.name, takeNames) || checker().MatchString(c.name)
}

// A search goes through the arguments of a call for the start of a command.
type search struct {
	*Reader
	call
	isOwn         bool
	size, guesses int
	before        string // the last word
	names         bool   // the words are names, up to the next "--"
	starts        bool   // a verb has come that a command may follow
	files         bool   // a word has come whose operands are files, and no scripts to run
}

// announced reports whether a command is likely to come next.
func (s *search) announced() bool { return s.before == "--" || oneOf(s.before, startingVerbs) }

// expectsValue reports whether the next word may as well name a profile or a service.
func (s *search) expectsValue() bool {
	return !isOperand(s.before) && s.before != "--" && !strings.Contains(s.before, "=") || oneOf(s.before, startingVerbs)
}

// try looks at one argument, and reports whether a command may still follow.
func (s *search) try(i int) bool {
	rest := s.args[i:]
	switch word := rest[0].Text; {
	case s.names && (s.before != "--" || len(rest) == 1):
	case isAssignment(word):
		name, text, _ := strings.Cut(word, "=")
		s.Set(name, value{Text: text, Taint: rest[0].Taint})
	case strings.ContainsAny(word, " \n"):
		s.guessScript(rest[0])
	case oneOf(word, takeText) && (!s.expectsValue() || !oneOf(word, "info help type")):
		return s.expectsValue() && len(rest) > 1 && isDashes(rest[1])
	case oneOf(word, namingVerbs) && s.before != "--" && (!s.expectsValue() || oneOf(word, "install add search")):
		s.names = true
	case s.mayStartCommand(i):
		s.guesses++
		if s.guesses > maxGuesses || s.guesses > 1 && s.guesses*s.size > maxGuessed {
			return false
		}
		s.names = false
		if s.guess(rest, s.in, s.announced()) {
			s.files = true
			return s.expectsValue() || len(rest) > 1 && isDashes(rest[1]) && s.before != "--" && word != "git"
		}
	default:
		s.files = s.files || oneOf(word, everydayWords)
	}
	return true
}

func isDashes(v value) bool { return v.Text == "--" }

func isAssignment(word string) bool {
	name, _, ok := strings.Cut(word, "=")
	return ok && name != "" && strings.Trim(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") == ""
}

// mayStartCommand reports whether an argument and those after it could be a program and its own.
func (s *search) mayStartCommand(i int) bool {
	rest := s.args[i:]
	word, name := rest[0].Text, effect.ProgramName(rest[0].Text)
	switch {
	case name == "" || !isOperand(word) || !(value{Text: name}).Known() || strings.ContainsAny(word, "*?[=") || isURL(word):
		return false
	case s.name == "nix-shell": // its words are packages, and its command is one word
		return false
	case s.files && len(rest) == 1 && strings.ContainsAny(word, "/."):
		return false
	case s.before == "--", s.announced() && strings.ContainsAny(word, "/."):
		return true
	case strings.HasPrefix(word, "./") && oneOf(path.Ext(name)+".", ". .sh."):
		return !s.files && !oneOf(s.before, "--file --files --path")
	case path.Ext(name) == ".sh":
		return !s.files && (i == 0 || i > 1 && !isOperand(s.args[i-2].Text) && isOperand(s.before))
	case oneOf(name, "make"):
		return true
	case len(rest) == 1:
		return s.in.Text != "" && !oneOf(name, everydayWords) && looksLikeProgram(name) // it may take its orders from its input
	case oneOf(name, everydayWords):
		return oneOf(s.before, "exec x") || isUsedAsProgram(name, rest[1].Text)
	}
	return looksLikeProgram(name) && (!s.IsDir(word) || !s.IsDir(rest[1].Text))
}

func looksLikeProgram(name string) bool {
	return !strings.Contains(name, ".") || name == "manage.py" || strings.HasPrefix(name, "mkfs.") || strings.Contains(name, "@")
}

// isUsedAsProgram tells "rm -r /srv" from the subcommand in "rm old-job".
func isUsedAsProgram(name, next string) bool {
	return len(next) > 1 && next[0] == '-' && next[1] != '-' ||
		name == "env" && isAssignment(next) || name == "ssh" && strings.ContainsAny(next, "@.") || name == "shutdown" && next == "now" ||
		oneOf(name, "rm find cat cp mv") && (strings.IndexAny(next, "/~") == 0 || strings.HasPrefix(next, "../"))
}

// guess reads words as a command, and reports whether its program is one that takes the rest for itself.
func (r *Reader) guess(argv []value, in value, announced bool) (known bool) {
	program := value{Text: programOfSource(argv[0].Text, announced), Taint: argv[0].Taint}
	defer func(tags effect.Tags) { r.Common = tags }(r.Common)
	if !announced {
		r.Common |= effect.Guessed
	}
	r.Subshell(func() { _, known = r.run(append([]value{program}, argv[1:]...), in, r.Call, true) })
	return known || startsNothing(call{effect.ProgramName(program.Text), argv[1:], in})
}

// programOfSource returns the program in aws-cdk@2, example.com/terraform@v1, or nixpkgs#terraform after "run".
func programOfSource(word string, announced bool) string {
	if announced {
		word = word[strings.LastIndexByte(word, '#')+1:]
	}
	word = programOf(word)
	if i := strings.LastIndexByte(word, '@'); i > strings.LastIndexByte(word, '/')+1 {
		return word[:i]
	}
	return word
}

// guessScript reads an argument with spaces in it, if it stands where a command would or is shaped like one.
func (s *search) guessScript(script value) {
	before := s.before
	if option, attached, ok := strings.Cut(script.Text, "="); ok && !isOperand(option) && !strings.Contains(option, " ") {
		before, script.Text = option, attached
	}
	named := !isOperand(before) && oneOf(before[strings.LastIndexByte(before, '-')+1:], "c x command cmd run exec execute shell script")
	expected := named || s.announced() || s.starts && isOperand(before) && !s.files ||
		oneOf(s.name, "concurrently conc hyperfine entr watchexec cross-env-shell start-server-and-test sg")
	if !expected && (!isOperand(before) || s.files || s.isOwn || !isShapedLikeCommand(script.Text)) {
		return
	}
	defer func(tags effect.Tags) { s.Common = tags }(s.Common)
	s.Common |= effect.Guessed
	script.Taint &^= effect.Downloaded | effect.Decoded // in an argument, that is most often data
	s.Shell(script, true)
}

// isShapedLikeCommand tells "git push --force" from "the push --force failed", and from "terraform destroy", which may be a title.
func isShapedLikeCommand(text string) bool {
	words := strings.Fields(strings.ToLower(text))
	return slices.ContainsFunc(words, func(word string) bool { return !isOperand(word) }) &&
		!slices.ContainsFunc(words, func(word string) bool { return oneOf(word, proseWords) })
}
