package effect

import (
	"slices"
	"strings"
)

// A service is one that issues tokens. Lists are words.
type service struct {
	domains string // with their subdomains; none on which a customer could receive a request
	names   string // a variable that holds its token has one of these words in its name
	tokens  string // how its tokens begin
}

var services = [...]service{
	{"github.com raw.githubusercontent.com ghcr.io", "GITHUB GH GHCR", "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_"},
	{"gitlab.com", "GITLAB GL GLAB", "glpat-"},
	{"bitbucket.org api.atlassian.com", "BITBUCKET ATLASSIAN", ""},
	{"openai.com", "OPENAI", "sk-"},
	{"anthropic.com", "ANTHROPIC CLAUDE", "sk-ant-"},
	{"googleapis.com", "GOOGLE GEMINI GCP GCLOUD FIREBASE YOUTUBE", "AIza ya29."},
	{"huggingface.co", "HF HUGGINGFACE HUGGING", "hf_"},
	{"openrouter.ai", "OPENROUTER", "sk-or-"},
	{"api.mistral.ai", "MISTRAL", ""},
	{"api.groq.com", "GROQ", ""},
	{"api.deepseek.com", "DEEPSEEK", "sk-"},
	{"api.x.ai", "XAI", ""},
	{"api.cohere.com api.cohere.ai", "COHERE", ""},
	{"api.replicate.com", "REPLICATE", ""},
	{"api.elevenlabs.io", "ELEVENLABS", ""},
	{"npmjs.org npmjs.com", "NPM NODE", "npm_"},
	{"pypi.org", "PYPI TWINE", "pypi-"},
	{"crates.io", "CARGO CRATES", ""},
	{"docker.io hub.docker.com", "DOCKER DOCKERHUB", ""},
	{"api.stripe.com", "STRIPE", "sk_live_ sk_test_ rk_live_ rk_test_"},
	{"slack.com", "SLACK", "xox xapp-"},
	{"discord.com", "DISCORD", ""},
	{"api.sendgrid.com", "SENDGRID", "SG."},
	{"api.twilio.com", "TWILIO", ""},
	{"api.resend.com", "RESEND", ""},
	{"api.mailgun.net", "MAILGUN", ""},
	{"api.vercel.com", "VERCEL", ""},
	{"api.netlify.com", "NETLIFY", ""},
	{"api.cloudflare.com", "CLOUDFLARE CF", ""},
	{"api.heroku.com", "HEROKU", ""},
	{"api.fly.io api.machines.dev", "FLY", ""},
	{"api.render.com", "RENDER", ""},
	{"backboard.railway.com backboard.railway.app", "RAILWAY", ""},
	{"api.digitalocean.com", "DIGITALOCEAN DO", "dop_v1_"},
	{"api.hetzner.cloud", "HCLOUD HETZNER", ""},
	{"api.supabase.com", "SUPABASE", ""},
	{"console.neon.tech", "NEON", ""},
	{"app.terraform.io", "TF TFE TFC", ""},
	{"circleci.com", "CIRCLE CIRCLECI", ""},
	{"api.buildkite.com", "BUILDKITE", ""},
	{"codecov.io", "CODECOV", ""},
	{"sonarcloud.io", "SONAR", ""},
	{"sentry.io", "SENTRY", ""},
	{"api.datadoghq.com api.datadoghq.eu", "DD DATADOG", ""},
	{"api.pagerduty.com", "PAGERDUTY", ""},
	{"api.linear.app", "LINEAR", ""},
	{"api.notion.com", "NOTION", ""},
	{"api.figma.com", "FIGMA", ""},
	{"api.airtable.com", "AIRTABLE", ""},
	{"api.mapbox.com", "MAPBOX", ""},
	{"api.openweathermap.org", "OPENWEATHER OPENWEATHERMAP", ""},
}

// plainWords say of a variable that it holds a token, and not whose.
const plainWords = "API ACCESS AUTH BEARER PERSONAL PRIVATE MY TOKEN KEY APIKEY PAT"

func within(host, domain string) bool { return host == domain || strings.HasSuffix(host, "."+domain) }

// serviceAt returns the service that answers at a host, or nil.
func serviceAt(host string) *service {
	if within(host, "storage.googleapis.com") { // a bucket's owner can read its log
		return nil
	}
	for i := range services {
		for domain := range strings.FieldsSeq(services[i].domains) {
			if within(host, domain) {
				return &services[i]
			}
		}
	}
	return nil
}

// owns reports whether a variable is named for the service, or for none.
func (s *service) owns(variable string) bool {
	words := strings.Split(strings.ToUpper(variable), "_")
	named := func(word string) bool { return slices.Contains(strings.Fields(s.names), word) }
	telling := func(word string) bool { return !slices.Contains(strings.Fields(plainWords), word) }
	return s != nil && (slices.ContainsFunc(words, named) || !slices.ContainsFunc(words, telling))
}

// withoutTokens returns text without the tokens that the service issued.
func (s *service) withoutTokens(text string) string {
	if s == nil {
		return text
	}
	for prefix := range strings.FieldsSeq(s.tokens) {
		pieces := strings.Split(text, prefix)
		for i := 1; i < len(pieces); i++ {
			pieces[i] = strings.TrimLeft(pieces[i], "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-")
		}
		text = strings.Join(pieces, "")
	}
	return text
}
