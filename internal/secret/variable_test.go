package secret

import (
	"strings"
	"testing"
)

// settings reads NAME=VALUE lines. A ^ keeps scanners from taking the made-up tokens for real ones.
func settings(lines string) (all [][2]string) {
	for line := range strings.Lines(strings.NewReplacer("^", "", "\t", "").Replace(strings.TrimSpace(lines))) {
		name, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "=")
		all = append(all, [2]string{name, strings.ReplaceAll(value, `\n`, "\n")})
	}
	return all
}

const ordinaryVariables = `
	PWD=/home/ann/sk-learn-experiments-2024
	OLDPWD=/home/ann/secret-santa
	PATH=/home/ann/.local/bin:/opt/token-tools/bin:/usr/bin
	TZ=Asia/Ho_Chi_Minh
	LS_COLORS=rs=0:di=01;34:*.key=01;31:*passwd=38;5;242:*.token=38;5;192:
	PS1=\[\e]0;\u@\h: \w\a\]\u@\h:\w\$
	SSH_AUTH_SOCK=/run/user/1000/keyring/ssh
	SSH_ASKPASS=ksshaskpass
	SSH_ASKPASS_REQUIRE=prefer
	GIT_ASKPASS=/usr/share/code/extensions/git/dist/askpass.sh
	XAUTHORITY=/run/user/1000/.mutter-Xwaylandauth.A1B2C3
	GNOME_KEYRING_CONTROL=/run/user/1000/keyring
	GPG_AGENT_INFO=/run/user/1000/gnupg/S.gpg-agent:0:1
	DBUS_SESSION_BUS_ADDRESS=unix:path=/run/user/1000/bus,guid=8f2c1b7e5d3a4c6f9e0b1a2d65f1c2aa
	SESSION_MANAGER=local/host:@/tmp/.ICE-unix/2211,unix/host:/tmp/.ICE-unix/2211
	XDG_ACTIVATION_TOKEN=gnome-shell/Terminal/2211-3-host_TIME123456
	INVOCATION_ID=0c5e7d1f3b9a4e2c8d6f1a3b5c7e9d0f
	WT_SESSION=5720ee6d-6474-47b0-88db-fa7e10e60d37
	ATUIN_SESSION=018f3c5e7d1f7b9a8e2c8d6f1a3b5c7e
	STARSHIP_SESSION_KEY=1234567890123456
	KITTY_PUBLIC_KEY=1:Xk3(9aB!c8D#e7F$g6H%i5J&k4L*m3N+o2P-q1R
	MCFLY_KEY_SCHEME=vim
	FZF_TMUX_KEY=ctrl-t
	KEYTIMEOUT=20
	PASSWORD_STORE_DIR=/home/ann/.password-store
	PASSWORD_STORE_KEY=ann@example.com
	GCM_CREDENTIAL_STORE=secretservice
	BASH_FUNC_login%%=() {  local token=$1 password=prompted;\n curl -u "ann:$PASSWORD" "https://ann:$TOKEN@example.com"\n}
	GITHUB_SECRET_SOURCE=Actions
	GITHUB_SHA=ffac537e6cbbf934b08745a378932722df287a53
	GITHUB_REF_NAME=sk-1234-fix-the-login-page
	GITHUB_WORKFLOW_REF=octo/app/.github/workflows/ci.yml@refs/heads/main
	ACTIONS_ID_TOKEN_REQUEST_URL=https://pipelines.example.com/idtoken?api-version=2.0
	CI_COMMIT_MESSAGE=Refresh the token: expired ones broke the password reset\n
	CI_JOB_IMAGE=docker://alpine:3.20@sha256:0a4eaa0eecf5f8c050e5bba433f58c052be7587ee8af3e8b3910ef9ab5fbe9f5
	CI_DEPENDENCY_PROXY_USER=gitlab-ci-token
	SECRET_DETECTION_EXCLUDED_PATHS=docs,testdata
	BUILDKITE_STEP_KEY=integration-tests-2
	SONAR_PROJECT_KEY=example_service_2024
	CACHE_KEY=linux-node-0c5e7d1f3b9a4e2c
	GPG_KEY=7169605F62C751356D054A26A821E680E5FA6305
	GIT_CONFIG_KEY_0=url.https://git.example.com/v2/.insteadOf
	GIT_AUTHOR_NAME=Pat Token
	GIT_URL=ssh://git@example.com:2222/app.git
	GOAUTH=netrc
	GOPROXY=https://one.example.com:8443,https://two.example.com/@v,direct
	NO_PROXY=localhost,127.0.0.1,::1
	CARGO_REGISTRY_CREDENTIAL_PROVIDER=cargo:token
	PIP_KEYRING_PROVIDER=subprocess
	npm_config_always_auth=true
	npm_config_auth_type=web
	JAVA_TOOL_OPTIONS=-Xmx2g -Djavax.net.ssl.trustStore=/etc/ssl/cacerts
	TOKENIZERS_PARALLELISM=false
	MAX_THINKING_TOKENS=31999
	MCP_TOKEN_THRESHOLD=25000
	CLAUDE_CODE_API_KEY_HELPER_TTL_MS=3600000
	HF_HUB_DISABLE_IMPLICIT_TOKEN=1
	HF_TOKEN_PATH=token.txt
	GOOGLE_APPLICATION_CREDENTIALS=/home/ann/.config/gcloud/service.json
	AWS_WEB_IDENTITY_TOKEN_FILE=/var/run/secrets/token
	AWS_CREDENTIAL_EXPIRATION=2030-01-01T00:00:00Z
	AWS_PROFILE=staging
	DATABASE_URL=postgres://app@localhost:5432/app
	NEXT_PUBLIC_MAPS_API_KEY=AI^zaSyA1b2C3d4E5f6G7h8I9j0K1l2M3n4O5p6Q
	STRIPE_PUBLISHABLE_KEY=pk_test_a1B2c3D4e5F6g7H8i9J0
	GITHUB_TOKEN=`

const secretVariables = `
	AWS_SECRET_ACCESS_KEY=/JalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY
	AWS_ACCESS_KEY_ID=plain
	AWS_SESSION_TOKEN=plain
	AWS_BEARER_TOKEN_BEDROCK=plain
	GITHUB_TOKEN=x
	GITHUB_TOKEN_WORK=plain
	GH_PAT=plain
	SYSTEM_ACCESSTOKEN=plain
	PGPASSWORD=1234
	MYSQL_PWD=plain
	SSHPASS=plain
	DB_PASS=plain
	GPG_PASSPHRASE=plain words
	SECRET_KEY_BASE=plain
	RAILS_MASTER_KEY=plain
	OPENAI_API_KEY_2=plain
	AZURE_CLIENT_SECRET=plain
	AZURE_STORAGE_KEY=a1B2c3D4e5F6g7H8i9J0==
	TF_TOKEN_app_terraform_io=plain
	TF_VAR_db_password=plain
	ORG_GRADLE_PROJECT_signingPassword=plain
	npm_config_//npm.example.com/:_authToken=plain
	npm_config__auth=YW5uOmh1bnRlcjIyMg==
	CARGO_REGISTRIES_OWN_TOKEN=plain
	BW_SESSION=plain
	OP_SESSION_team=plain
	DISCORD_WEBHOOK_URL=https://example.com/api/webhooks/1/plain
	DOCKER_AUTH_CONFIG={"auths": {"example.com": {"auth": "YW5uOmh1bnRlcjI="}}}
	DEPLOY=gh^p_a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8
	LLM=s^k-ant-api03-a1B2c3D4e5F6g7H8i9J0
	ROUTER=s^k-or-v1-0c5e7d1f3b9a4e2c8d6f1a3b5c7e9d0f
	CI_JOB_JWT=ey^JhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxMjMifQ.c2ln
	IDENTITY=-----BEGIN OPENSSH PRIV^ATE KEY-----\nb3BlbnNzaA==\n-----END OPENSSH PRIVATE KEY-----
	DATABASE_URL=postgres://app:hunter2@db.example.com/app
	DATABASE_PUBLIC_URL=mysql://app:hun/ter2@db.example.com/app
	REDIS_URL=redis://:hunter2@cache.example.com
	MYSQL_DSN=app:hunter2@tcp(db.example.com)/app
	ConnectionStrings__Default=Server=db;User Id=sa;Password=hunter2;
	BLOBS=https://example.com/c?sv=2024&sig=a1B2c3D4e5F6
	OTEL_EXPORTER_OTLP_HEADERS=Authorization=Bearer%20a1B2c3D4
	CUSTOM_HEADERS=X-Api-Key: a1B2c3D4
	BASH_FUNC_deploy%%=() { push gh^p_a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8; }`

func TestOrdinaryVariablesStayAsTheyAre(t *testing.T) {
	for _, s := range settings(ordinaryVariables) {
		if rest, kept := Variable(s[0], s[1]); !kept || rest != s[1] {
			t.Errorf("%s: got %q, %v", s[0], rest, kept)
		}
	}
}

func TestSecretVariablesGo(t *testing.T) {
	for _, s := range settings(secretVariables) {
		if rest, kept := Variable(s[0], s[1]); kept {
			t.Errorf("%s is kept as %q", s[0], rest)
		}
	}
}

func TestAddressesAndOptionsLoseOnlyTheirSecret(t *testing.T) {
	for _, s := range settings(`
		PIP_INDEX_URL=https://ann:hunter2@pip.example.com/simple -> https://pip.example.com/simple
		PIP_EXTRA_INDEX_URL=https://a:p@ss@one.example.com https://b:c@two.example.com -> https://one.example.com https://two.example.com
		GOPROXY=https://one.example.com:8443,https://ann:hunter2@two.example.com -> https://one.example.com:8443,https://two.example.com
		CARGO_REGISTRIES_OWN_INDEX=sparse+https://a1B2c3D4e5F6g7H8i9J0k1@example.com/ -> sparse+https://example.com/
		UNHEARD_OF_SOURCE=https://ann:hunter2@example.com/ -> https://example.com/
		all_proxy=socks5h://ann:hunter2@proxy:1080 -> socks5h://proxy:1080
		HTTPS_PROXY=ann:hunter2@proxy:3128 -> proxy:3128
		UV_INDEX=https://example.com/simple?token=a1B2c3D4 -> https://example.com/simple?token=withheld
		MAVEN_OPTS=-Xmx2g -Dhttps.proxyPassword=hunter2 -Da=b -> -Xmx2g -Dhttps.proxyPassword=withheld -Da=b
		GIT_CONFIG_VALUE_0=AUTHORIZATION: basic YW5uOmh1bnRlcjI= -> AUTHORIZATION: basic withheld
		GIT_CONFIG_KEY_0=url.https://ann:hunter2@example.com/.insteadOf -> url.https://example.com/.insteadOf`) {
		value, want, _ := strings.Cut(s[1], " -> ")
		if rest, kept := Variable(s[0], value); !kept || rest != want {
			t.Errorf("%s: got %q, %v", s[0], rest, kept)
		}
	}
}

func FuzzVariable(f *testing.F) {
	for _, s := range settings(ordinaryVariables + "\n" + secretVariables) {
		f.Add(s[0], s[1])
	}
	f.Fuzz(func(t *testing.T, name, value string) {
		if rest, _ := Variable(name, value); strings.Contains(rest, "\x00") && !strings.Contains(value, "\x00") {
			t.Errorf("%q has become %q, which no environment can hold", value, rest)
		}
	})
}
