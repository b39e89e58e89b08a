package wire

import (
	"bytes"
	"net"

	"github.com/dolthub/vitess/go/mysql"
)

// rootOnly admits root without a password, and nobody else.
type rootOnly struct{}

// AuthMethods offers both plugins: MySQL 9 clients may lack the first, and MariaDB's the second.
func (rootOnly) AuthMethods() []mysql.AuthMethod {
	return []mysql.AuthMethod{emptyPassword(mysql.MysqlNativePassword), emptyPassword(mysql.CachingSha2Password)}
}

func (rootOnly) DefaultAuthMethodDescription() mysql.AuthMethodDescription {
	return mysql.MysqlNativePassword
}

// emptyPassword is the part of an authentication plugin that needs neither a hash nor TLS.
type emptyPassword mysql.AuthMethodDescription

func (p emptyPassword) Name() mysql.AuthMethodDescription { return mysql.AuthMethodDescription(p) }

func (emptyPassword) HandleUser(*mysql.Conn, string) bool { return true }

func (emptyPassword) AllowClearTextWithoutTLS() bool { return true }

func (emptyPassword) AuthPluginData() ([]byte, error) {
	salt, err := mysql.NewSalt()
	return append(salt, 0), err
}

func (emptyPassword) HandleAuthPluginData(_ *mysql.Conn, user string, _, response []byte, _ net.Addr) (mysql.Getter, error) {
	usedPassword := len(response) > 0 && !bytes.Equal(response, []byte{0})
	if user == "root" && !usedPassword {
		return nil, nil
	}
	return nil, mysql.NewSQLError(mysql.ERAccessDeniedError, mysql.SSAccessDeniedError,
		"Access denied for user '%s': the only account is root, without a password", user)
}
