package snmp

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gosnmp/gosnmp"

	"linkcast/telemetry"
)

// Version is a version of SNMP.
type Version string

// The versions.
const (
	V1  Version = "1"
	V2c Version = "2c"
	V3  Version = "3"
)

// UnmarshalText reads 1, 2c or 3, with or without a leading v.
func (v *Version) UnmarshalText(text []byte) error {
	switch version := Version(strings.TrimPrefix(strings.ToLower(string(text)), "v")); version {
	case V1, V2c, V3:
		*v = version
	case "2":
		*v = V2c
	default:
		return fmt.Errorf("unknown SNMP version %q: choose 1, 2c or 3", text)
	}
	return nil
}

// AuthProtocol is the hash that signs SNMPv3 messages.
type AuthProtocol string

// PrivProtocol is the cipher of SNMPv3 messages.
type PrivProtocol string

var authProtocols = map[AuthProtocol]gosnmp.SnmpV3AuthProtocol{
	"MD5": gosnmp.MD5, "SHA": gosnmp.SHA, "SHA1": gosnmp.SHA, "SHA224": gosnmp.SHA224,
	"SHA256": gosnmp.SHA256, "SHA384": gosnmp.SHA384, "SHA512": gosnmp.SHA512,
}

// The names that end in C extend the key as Cisco does (Reeder); the others as Net-SNMP does (Blumenthal).
var privProtocols = map[PrivProtocol]gosnmp.SnmpV3PrivProtocol{
	"DES": gosnmp.DES, "AES": gosnmp.AES, "AES128": gosnmp.AES, "AES192": gosnmp.AES192,
	"AES256": gosnmp.AES256, "AES192C": gosnmp.AES192C, "AES256C": gosnmp.AES256C,
}

// UnmarshalText reads a name such as SHA256 or sha-256.
func (p *AuthProtocol) UnmarshalText(text []byte) error { return choose(p, text, authProtocols) }

// UnmarshalText reads a name such as AES256C or aes-256-c.
func (p *PrivProtocol) UnmarshalText(text []byte) error { return choose(p, text, privProtocols) }

func choose[Name ~string, Protocol any](chosen *Name, text []byte, known map[Name]Protocol) error {
	name := Name(strings.ReplaceAll(strings.ToUpper(string(text)), "-", ""))
	if _, found := known[name]; !found {
		return fmt.Errorf("unknown protocol %q: choose from %s", text, slices.Sorted(maps.Keys(known)))
	}
	*chosen = name
	return nil
}

// Security is what an agent asks of us. With version 3, the passwords that are
// given decide whether messages are signed and encrypted.
type Security struct {
	Version      Version
	Community    telemetry.Secret
	Username     string
	AuthProtocol AuthProtocol
	AuthPassword telemetry.Secret
	PrivProtocol PrivProtocol
	PrivPassword telemetry.Secret
	Context      string
}

// gosnmp writes the length of these in one byte, which BER allows up to 127.
const maxNameBytes = 127

// Validate checks that the settings are complete for their version.
func (s Security) Validate() error {
	switch {
	case max(len(s.Community), len(s.Username), len(s.Context)) > maxNameBytes:
		return fmt.Errorf("a community, username or context may have at most %d bytes", maxNameBytes)
	case s.Version != V3 && (s.AuthProtocol != "" || s.AuthPassword != "" || s.PrivProtocol != "" || s.PrivPassword != "" || s.Context != ""):
		return errors.New("the auth, priv and context settings need version 3")
	case s.Version != V3 && s.Community == "":
		return errors.New("SNMP versions 1 and 2c need a community")
	case s.Version != V3:
		return nil
	case s.Username == "":
		return errors.New("SNMP version 3 needs a username")
	case (s.AuthProtocol == "") != (s.AuthPassword == ""):
		return errors.New("auth_protocol and auth_password go together")
	case (s.PrivProtocol == "") != (s.PrivPassword == ""):
		return errors.New("priv_protocol and priv_password go together")
	case s.PrivProtocol != "" && s.AuthProtocol == "":
		return errors.New("priv_protocol needs auth_protocol and auth_password too")
	}
	return nil
}

func (s Security) apply(client *gosnmp.GoSNMP) {
	if s.Version != V3 {
		client.Version, client.Community = gosnmp.Version2c, string(s.Community)
		if s.Version == V1 {
			client.Version = gosnmp.Version1
		}
		return
	}
	user := &gosnmp.UsmSecurityParameters{UserName: s.Username, AuthenticationProtocol: gosnmp.NoAuth, PrivacyProtocol: gosnmp.NoPriv}
	client.Version, client.SecurityModel = gosnmp.Version3, gosnmp.UserSecurityModel
	client.SecurityParameters, client.ContextName = user, s.Context
	if s.AuthProtocol != "" {
		client.MsgFlags = gosnmp.AuthNoPriv
		user.AuthenticationProtocol, user.AuthenticationPassphrase = authProtocols[s.AuthProtocol], string(s.AuthPassword)
	}
	if s.PrivProtocol != "" {
		client.MsgFlags = gosnmp.AuthPriv
		user.PrivacyProtocol, user.PrivacyPassphrase = privProtocols[s.PrivProtocol], string(s.PrivPassword)
	}
}
