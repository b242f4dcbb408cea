package remote

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/minio/minio-go/v7/pkg/credentials"
	"gopkg.in/ini.v1"
)

// credentialChain takes S3's credentials from the first source that has any. Unlike
// the library's chain it reads one client's variables, and stops at a source that
// is broken: anonymous access is only for a client that has set up none.
type credentialChain struct {
	getenv       func(string) string
	instanceRole bool
	current      credentials.Provider
}

func (c *credentialChain) IsExpired() bool { return c.current == nil || c.current.IsExpired() }

func (c *credentialChain) Retrieve() (credentials.Value, error) {
	return c.RetrieveWithCredContext(nil)
}

func (c *credentialChain) RetrieveWithCredContext(cc *credentials.CredContext) (credentials.Value, error) {
	c.current = nil
	for _, source := range []func(*credentials.CredContext) (credentials.Value, error){c.fromVariables, c.fromProfile, c.fromRole} {
		if value, err := source(cc); err != nil {
			return value, fmt.Errorf("S3 credentials: %w", err)
		} else if value.AccessKeyID != "" {
			return value, nil
		}
	}
	return credentials.Value{SignerType: credentials.SignatureAnonymous}, nil
}

func (c *credentialChain) fromVariables(*credentials.CredContext) (credentials.Value, error) {
	value := credentials.Value{
		AccessKeyID:     cmp.Or(c.getenv("AWS_ACCESS_KEY_ID"), c.getenv("AWS_ACCESS_KEY")),
		SecretAccessKey: cmp.Or(c.getenv("AWS_SECRET_ACCESS_KEY"), c.getenv("AWS_SECRET_KEY")),
		SessionToken:    c.getenv("AWS_SESSION_TOKEN"),
		SignerType:      credentials.SignatureV4,
	}
	if (value.AccessKeyID == "") != (value.SecretAccessKey == "") {
		return credentials.Value{}, errors.New("only one of AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY is set")
	}
	return value, nil
}

func (c *credentialChain) fromProfile(cc *credentials.CredContext) (none credentials.Value, _ error) {
	profile, found := cmp.Or(c.getenv("AWS_PROFILE"), "default"), false
	for _, path := range []string{c.file("AWS_SHARED_CREDENTIALS_FILE", "credentials"), c.file("AWS_CONFIG_FILE", "config")} {
		text, err := os.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return none, err
		}
		file, err := ini.Load(text)
		if err != nil { // It quotes the line, which may hold a secret.
			return none, fmt.Errorf("%s has a line that is no [profile] and no key = value", path)
		}
		if !file.HasSection(profile) && !file.HasSection("profile "+profile) {
			continue
		}
		found = true
		provider := &credentials.FileAWSCredentials{Filename: path, Profile: profile}
		if value, err := provider.RetrieveWithCredContext(cc); err != nil {
			return none, fmt.Errorf("profile %s in %s: %w", profile, path, err)
		} else if value.AccessKeyID != "" {
			c.current = provider
			return value, nil
		}
	}
	switch {
	case c.getenv("AWS_PROFILE") == "":
	case !found:
		return none, fmt.Errorf("there is no profile %s (AWS_PROFILE)", profile)
	case !c.instanceRole:
		return none, fmt.Errorf("profile %s has no keys, single sign-on or credential_process", profile)
	}
	return none, nil
}

// file returns the path in a variable, else that in the user's folder .aws, else "".
func (c *credentialChain) file(variable, name string) string {
	home := c.getenv("HOME")
	if runtime.GOOS == "windows" {
		home = c.getenv("USERPROFILE")
	}
	if path := c.getenv(variable); path != "" || home == "" {
		return path
	}
	return filepath.Join(home, ".aws", name)
}

func (c *credentialChain) fromRole(cc *credentials.CredContext) (none credentials.Value, _ error) {
	if !c.instanceRole {
		return none, nil
	}
	// The library reads these from this process, which must not lend its role to a client that has another.
	for _, name := range []string{
		"AWS_ROLE_ARN", "AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "AWS_CONTAINER_CREDENTIALS_FULL_URI",
	} {
		if c.getenv(name) != os.Getenv(name) {
			return none, fmt.Errorf(`%s differs from the running daemon's ("spvd stop" ends it)`, name)
		}
	}
	provider := &credentials.IAM{}
	value, err := provider.RetrieveWithCredContext(cc)
	if err == nil && value.AccessKeyID == "" {
		err = errors.New("no keys were given")
	}
	if err != nil {
		return none, fmt.Errorf("instance role: %w", err)
	}
	c.current = provider
	return value, nil
}
