//go:build unix

package store

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
)

func TestS3CredentialsAreUsedOrTheirFaultIsShown(t *testing.T) {
	var signature atomic.Value
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		const keys = `{"Code": "Success", "AccessKeyId": %q, "SecretAccessKey": "s", "Token": "t", "Expiration": "2100-01-01T00:00:00Z"}`
		switch authorization := r.Header.Get("Authorization"); {
		case r.URL.Path == "/container" && authorization == "pass":
			fmt.Fprintf(w, keys, "task")
		case r.URL.Path == "/latest/api/token":
			w.Header().Set("X-Aws-Ec2-Metadata-Token-Ttl-Seconds", "60")
			fmt.Fprint(w, "token")
		case r.URL.Path == "/latest/meta-data/iam/security-credentials/":
			fmt.Fprint(w, "builder")
		case r.URL.Path == "/latest/meta-data/iam/security-credentials/builder":
			fmt.Fprintf(w, keys, "machine")
		case r.URL.Path == "/sts" && r.PostFormValue("WebIdentityToken") == "[jwt]":
			fmt.Fprint(w, "<R><AssumeRoleWithWebIdentityResult><Credentials><AccessKeyId>pod</AccessKeyId><SecretAccessKey>s</SecretAccessKey>"+
				"<Expiration>2100-01-01T00:00:00Z</Expiration></Credentials></AssumeRoleWithWebIdentityResult></R>")
		case !strings.HasPrefix(r.URL.Path, "/shaders/"):
			http.Error(w, "<ErrorResponse><Error><Message>not you</Message></Error></ErrorResponse>", http.StatusForbidden)
		case authorization != "" && !strings.Contains(authorization, "/moon-1/"):
			w.Header().Set("X-Amz-Bucket-Region", "moon-1")
			w.WriteHeader(http.StatusMovedPermanently)
		default:
			signature.Store("signed by " + authorization)
		}
	}))
	defer server.Close()
	file := filepath.Join(t.TempDir(), "credentials")
	// No case can then ask any server but ours.
	always := map[string]string{
		"AWS_SHARED_CREDENTIALS_FILE": file, "AWS_EC2_METADATA_SERVICE_ENDPOINT": server.URL, "AWS_ENDPOINT_URL_STS": server.URL + "/sts",
	}
	t.Setenv("AWS_EC2_METADATA_DISABLED", "")
	t.Setenv("AWS_ACCESS_KEY_ID", "of-the-daemon")
	t.Setenv("AWS_SECRET_ACCESS_KEY", secret)

	const role, container = "&instance-role", "AWS_CONTAINER_CREDENTIALS_FULL_URI"
	type variables = map[string]string
	for _, c := range []struct {
		name, parameters, file string
		variables              variables
		signed, problem        string
	}{
		{name: "none", signed: "signed by "},
		{name: "variables", variables: variables{"AWS_ACCESS_KEY_ID": "ci", "AWS_SECRET_ACCESS_KEY": secret}, signed: "Credential=ci/"},
		{name: "file", file: "[default]\naws_access_key_id=desk\naws_secret_access_key=" + secret, signed: "Credential=desk/"},
		{name: "half a pair", variables: variables{"AWS_SECRET_ACCESS_KEY": secret}, problem: "only one of"},
		{name: "half a profile", file: "[default]\naws_secret_access_key=" + secret, problem: "only one of"},
		{name: "no such profile", variables: variables{"AWS_PROFILE": "studio"}, problem: "no profile studio"},
		{name: "malformed file", file: "[default]\naws_secret_access_key " + secret, problem: "has a line that"},
		{name: "failing process", file: "[default]\ncredential_process=false now", problem: "exit status 1"},
		{name: "process", file: `[default]` + "\n" + `credential_process=echo {"Version":1,"AccessKeyId":"tool","SecretAccessKey":"s"}`, signed: "=tool/"},
		{name: "quoted process", file: `[default]` + "\n" + `credential_process="sh"  -c "exit 7"`, problem: "exit status 7"},
		{name: "babbling process", file: "[default]\ncredential_process=echo " + secret, problem: "gave no keys"},
		{name: "single sign-on", file: "[default]\nsso_session=studio", problem: "export-credentials"},
		{name: "instance", parameters: role, signed: "=machine/"},
		{name: "container", parameters: role, variables: variables{container: server.URL + "/container", "AWS_CONTAINER_AUTHORIZATION_TOKEN": "pass"}, signed: "=task/"},
		{name: "refused container", parameters: role, variables: variables{container: server.URL + "/container"}, problem: "instance role: "},
		{name: "web identity", parameters: role, file: "[jwt]", variables: variables{"AWS_WEB_IDENTITY_TOKEN_FILE": file}, signed: "=pod/"},
		{name: "refused web identity", parameters: role, variables: variables{"AWS_WEB_IDENTITY_TOKEN_FILE": file}, problem: "instance role: not you"},
	} {
		t.Run(c.name, func(t *testing.T) {
			signature.Store("")
			must(t, os.WriteFile(file, []byte(c.file), 0o600))
			team, err := OpenTeam("s3://shaders?endpoint="+server.URL+c.parameters, TeamOptions{Getenv: func(name string) string {
				return cmp.Or(always[name], c.variables[name])
			}})
			must(t, err)
			team.Put(keyOf(0), valueOf(0))
			must(t, team.Close(t.Context()))
			signed, losses := signature.Load().(string), team.Losses()
			wantNoSecret(t, losses)
			if !strings.Contains(signed, c.signed) || (signed == "") != (c.signed == "") || strings.Contains(signed, "of-the-daemon") ||
				!strings.Contains(losses, c.problem) || (losses == "") != (c.problem == "") {
				t.Errorf("the server saw %q, and the user %q", signed, losses)
			}
		})
	}
}
