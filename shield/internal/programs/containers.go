package programs

import (
	"path"
	"slices"
	"strings"

	"parallax/shield/internal/effect"
)

// containerOptions are the options of container tools and platforms that take a value.
const containerOptions = "-e --env --env-file -u --user -w --workdir -v --volume --mount -p --publish --name --network --net --entrypoint --platform " +
	"-l --label -f --file --project-name --project-directory --profile --context -H --host --index --add-host -m --memory --cpus --pull " +
	"-a --app -r --remote -s --service --environment"

// container handles the programs that start another in a container or on a platform.
// Its files there are not this machine's, but a database that it wipes is lost all the same.
func container(r *Reader, c call) (value, bool) {
	if argv := containedCommand(c); len(argv) > 0 {
		r.contained(argv, c.in)
	}
	return value{}, false // its own arguments count as any program's do
}

func containedCommand(c call) []value {
	next := func(a arguments) arguments { return parseLeading(a.after(1), containerOptions) }
	switch c.name {
	case "docker", "podman", "nerdctl", "docker-compose", "podman-compose":
		a := parseLeading(c.args, containerOptions)
		if oneOf(a.first(), "compose container") {
			a = next(a)
		}
		if oneOf(a.first(), "exec run") {
			return withEntrypoint(next(a))
		}
	case "kubectl", "oc":
		if words := effect.Texts(c.args); slices.Contains(words, "exec") && slices.Contains(words, "--") {
			return c.args[slices.Index(words, "--")+1:]
		}
	case "heroku", "railway", "ddev", "lando", "sail":
		a := parseLeading(c.args, containerOptions)
		if oneOf(a.first(), "run run:detached exec") {
			return next(a).operands
		} else if c.name != "heroku" && c.name != "railway" {
			return a.operands
		}
	case "fly", "flyctl":
		return parse(c.args, "-C --command").values("-C --command")
	}
	return nil
}

// withEntrypoint returns the command for a container. An image or a service that is named after a tool most often starts it.
func withEntrypoint(a arguments) []value {
	if program, ok := a.last("--entrypoint"); ok && program.Text != "" {
		return append([]value{program}, a.after(1)...)
	}
	image, _, _ := strings.Cut(path.Base(a.first()), ":")
	image = strings.TrimSuffix(image, "-cli")
	if command := a.after(1); oneOf(image, "terraform tofu terragrunt kubectl helm aws flyway liquibase artisan") && len(command) > 0 && !isShell(command[0].Text) && command[0].Text != image {
		return append([]value{{Text: image}}, command...)
	}
	return a.after(1)
}

// contained records only which programs a command runs.
func (r *Reader) contained(argv []value, in value) {
	start, common, call, dir := len(r.Effects), r.Common, r.Call, r.Dir
	r.Common |= effect.Contained
	r.Parser.Isolated(func(inner *Reader) {
		inner.Guess = true
		if len(argv) == 1 {
			inner.child(argv[0], nil, in)
		} else {
			inner.wrapped(argv, in)
		}
	})
	r.Common, r.Call, r.Dir = common, call, dir
	kept := slices.DeleteFunc(r.Effects[start:], func(e effect.Effect) bool { return e.Kind != effect.Run && e.Text != effect.TooLarge })
	r.Effects = r.Effects[:start+len(kept)]
}
