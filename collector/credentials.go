package collector

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/prometheus/common/config"

	"linkcast/collector/gnmi"
	"linkcast/collector/snmp"
	"linkcast/telemetry"
)

// Credentials let us in to devices. One set may serve both protocols. Files are
// read at each connection, so that secrets can be rotated without a reload.
type Credentials struct {
	Version       snmp.Version     `yaml:"version"` // default 2c
	Community     telemetry.Secret `yaml:"community"`
	CommunityFile string           `yaml:"community_file"`

	Username string `yaml:"username"` // for SNMPv3 and gNMI

	AuthProtocol     snmp.AuthProtocol `yaml:"auth_protocol"`
	AuthPassword     telemetry.Secret  `yaml:"auth_password"`
	AuthPasswordFile string            `yaml:"auth_password_file"`
	PrivProtocol     snmp.PrivProtocol `yaml:"priv_protocol"`
	PrivPassword     telemetry.Secret  `yaml:"priv_password"`
	PrivPasswordFile string            `yaml:"priv_password_file"`
	Context          string            `yaml:"context"`

	Password     telemetry.Secret `yaml:"password"` // for gNMI
	PasswordFile string           `yaml:"password_file"`
	TLS          config.TLSConfig `yaml:"tls"`
	Plaintext    bool             `yaml:"plaintext"` // gNMI without TLS
}

// SetDirectory makes relative paths start from dir.
func (c *Credentials) SetDirectory(dir string) {
	for _, path := range []*string{&c.CommunityFile, &c.AuthPasswordFile, &c.PrivPasswordFile, &c.PasswordFile} {
		*path = config.JoinDir(dir, *path)
	}
	c.TLS.SetDirectory(dir)
}

func (c Credentials) isForSNMP() bool {
	return cmp.Or(string(c.Version), string(c.Community), c.CommunityFile, string(c.AuthProtocol), string(c.AuthPassword),
		c.AuthPasswordFile, string(c.PrivProtocol), string(c.PrivPassword), c.PrivPasswordFile, c.Context) != ""
}

// Validate checks that the settings are complete and that their files can be read.
func (c Credentials) Validate() error {
	if c.isForSNMP() {
		if _, err := c.snmpSecurity(); err != nil {
			return err
		}
	}
	_, err := c.gnmiSecurity()
	return err
}

func (c Credentials) snmpSecurity() (snmp.Security, error) {
	community, communityErr := readSecret("community", c.Community, c.CommunityFile)
	auth, authErr := readSecret("auth_password", c.AuthPassword, c.AuthPasswordFile)
	priv, privErr := readSecret("priv_password", c.PrivPassword, c.PrivPasswordFile)
	security := snmp.Security{
		Version: cmp.Or(c.Version, snmp.V2c), Community: community, Username: c.Username, Context: c.Context,
		AuthProtocol: c.AuthProtocol, AuthPassword: auth, PrivProtocol: c.PrivProtocol, PrivPassword: priv,
	}
	return security, cmp.Or(communityErr, authErr, privErr, security.Validate())
}

func (c Credentials) gnmiSecurity() (security gnmi.Security, err error) {
	security.Username = c.Username
	if security.Password, err = readSecret("password", c.Password, c.PasswordFile); err != nil {
		return security, err
	}
	switch {
	case security.Password != "" && c.Username == "":
		err = errors.New("a password needs a username")
	case security.Password != "" && c.Version == snmp.V3 && c.AuthProtocol == "":
		err = errors.New("password is for gNMI; SNMP version 3 takes auth_protocol and auth_password")
	case c.Plaintext && c.TLS != config.TLSConfig{}:
		err = errors.New("give tls or plaintext, not both")
	case !c.Plaintext:
		security.TLS, err = config.NewTLSConfig(&c.TLS)
	}
	return security, err
}

func readSecret(key string, inline telemetry.Secret, file string) (telemetry.Secret, error) {
	if file == "" {
		return inline, nil
	}
	if inline != "" {
		return "", fmt.Errorf("give %s or %[1]s_file, not both", key)
	}
	content, err := os.ReadFile(file)
	if err != nil {
		return "", fmt.Errorf("%s_file: %w", key, err)
	}
	secret := strings.TrimSpace(strings.TrimPrefix(string(content), "\uFEFF"))
	if secret == "" {
		return "", fmt.Errorf("%s_file %s is empty", key, file)
	}
	return telemetry.Secret(secret), nil
}
