//go:build unix

package store

import (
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
		if r.URL.Path == "/role" {
			http.Error(w, "", http.StatusForbidden)
			return
		}
		signature.Store("signed by " + r.Header.Get("Authorization"))
	}))
	defer server.Close()
	// With these the library asks our server for a role, and no other.
	t.Setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", server.URL+"/role")
	for _, name := range []string{"AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "AWS_ROLE_ARN"} {
		t.Setenv(name, "")
	}
	t.Setenv("AWS_ACCESS_KEY_ID", "of-the-daemon")
	t.Setenv("AWS_SECRET_ACCESS_KEY", secret)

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
		{name: "half a profile", file: "[default]\naws_secret_access_key=" + secret, problem: "partial"},
		{name: "no such profile", variables: variables{"AWS_PROFILE": "studio"}, problem: "no profile studio"},
		{name: "malformed file", file: "[default]\naws_secret_access_key " + secret, problem: "has a line that"},
		{name: "failing process", file: "[default]\ncredential_process=false now", problem: "exit status 1"},
		{name: "another role", parameters: "&instance-role", problem: "differs from the running daemon's"},
		{
			name: "refused role", parameters: "&instance-role", problem: "instance role: 403",
			variables: variables{"AWS_CONTAINER_CREDENTIALS_FULL_URI": server.URL + "/role"},
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			signature.Store("")
			file := filepath.Join(t.TempDir(), "credentials")
			must(t, os.WriteFile(file, []byte(c.file), 0o600))
			team, err := OpenTeam("s3://shaders?region=here&endpoint="+server.URL+c.parameters, TeamOptions{Getenv: func(name string) string {
				if name == "AWS_SHARED_CREDENTIALS_FILE" {
					return file
				}
				return c.variables[name]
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
