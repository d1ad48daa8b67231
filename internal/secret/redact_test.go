package secret

import (
	"slices"
	"strings"
	"testing"
)

const sample = "hunter2hunter2"

func TestRedactMasksOnlyTheValue(t *testing.T) {
	for _, form := range []string{
		`curl -d "{\"password\":\"§\",\"user\":\"ann\"}"`, "mysql -u root \\\n -p§ shop", "tool --token \\\n § --name x",
		"DB_PASSWORD_PROD=§ run", "API_KEY_2=§", "TOKEN_PROD=§", "OPENAI_KEY=§", "GITHUB_PAT=§", "PASS=§", "db_password_prod: §",
		"Server=a;Pwd=§;Uid=b", "curl -H 'X-Auth-Key: §' x", `os.environ["API_KEY"] = "§"`, `token := "§"`, `var token string = "§"`,
		"npm config set //h/:_authToken §", "curl -u §: x", "gh secret set X --body §", "curl -b '§' x",
		"echo § | docker login --password-stdin", "gh auth login --with-token <<< §", "PGPASSWORD=§ psql", "tool --password=§ x",
	} {
		for _, secret := range []string{sample, "ab," + sample} {
			if strings.Contains(form, "-b '") {
				secret = "session=" + secret
			} else if secret != sample && (strings.Contains(form, ": §") || strings.Contains(form, "Pwd")) {
				continue // there a comma ends the value
			}
			if got, want := Redact(strings.ReplaceAll(form, "§", secret)), strings.ReplaceAll(form, "§", Mask); got != want {
				t.Errorf("got  %s\nwant %s", got, want)
			}
		}
	}
	if got := Redact(`API_KEY: str = "` + sample + `"`); strings.Contains(got, sample) {
		t.Errorf("got %s", got)
	}
}

func TestRedactLeavesOtherText(t *testing.T) {
	for _, text := range []string{
		"PATH=/bin PWD=/work BYPASS=1 make", "TOKEN_FILE=a.txt SSH_KEY=~/.ssh/deploy run", "MAX_TOKENS=5", "sorted(a, key=len)",
		"echo $TOKEN | docker login --password-stdin", "curl -b cookies.txt x", "gh pr create --body text", "if token == other",
	} {
		if got := Redact(text); got != text {
			t.Errorf("got  %s\nwant %s", got, text)
		}
	}
}

func TestGuessesDecideNoVerdict(t *testing.T) {
	for _, text := range []string{"CACHE_KEY=" + sample, "PASS=" + sample, "curl -b 'a=" + sample + "'"} {
		if surely, maybe := Holds(text); surely || maybe || Redact(text) == text {
			t.Errorf("%s: holds %v, %v; masked as %s", text, surely, maybe, Redact(text))
		}
	}
}

func TestRedactArguments(t *testing.T) {
	for _, c := range [][2][]string{
		{{"env", "PASSWORD=ab cd", "run"}, {"env", "PASSWORD=" + Mask, "run"}},
		{{"tool", "--password=&a;b", "--token", `"a' b`, "x y"}, {"tool", "--password=" + Mask, "--token", Mask, "x y"}},
		{{"mysql", "-pa b", "shop"}, {"mysql", "-p" + Mask, "shop"}},
		{{"sh", "-c", "PASSWORD=ab make all"}, {"sh", "-c", "PASSWORD=ab make all"}},
	} {
		if got := RedactArguments(c[0]); !slices.Equal(got, c[1]) {
			t.Errorf("got %q, want %q", got, c[1])
		}
	}
}
