package accounts

import (
	"fmt"
	"strings"
)

// Privileges is a set of rights.
type Privileges uint32

// The privileges, which mean what they do in MySQL.
const (
	Select Privileges = 1 << iota
	Insert
	Update
	Delete
	Create
	Drop
	Process
	File
	References
	Index
	Alter
	ShowDatabases
	Super
	LockTables
	Execute
	CreateView
	ShowView
	CreateUser
	GrantOption
)

// privilegeNames are in the order of the bits.
var privilegeNames = []string{
	"SELECT", "INSERT", "UPDATE", "DELETE", "CREATE", "DROP", "PROCESS", "FILE", "REFERENCES", "INDEX", "ALTER",
	"SHOW DATABASES", "SUPER", "LOCK TABLES", "EXECUTE", "CREATE VIEW", "SHOW VIEW", "CREATE USER", "GRANT OPTION",
}

const (
	// Everything is all privileges.
	Everything = GrantOption<<1 - 1
	// serverWide are those that only *.* takes.
	serverWide = Process | File | ShowDatabases | Super | CreateUser
)

// PrivilegeNamed returns the privilege with a name such as "SHOW VIEW", or none for USAGE.
func PrivilegeNamed(name string) (privilege Privileges, known bool) {
	for bit, candidate := range privilegeNames {
		if strings.EqualFold(name, candidate) {
			return 1 << bit, true
		}
	}
	return 0, strings.EqualFold(name, "USAGE")
}

// Each returns the set's privileges one by one.
func (p Privileges) Each() (each []Privileges) {
	for ; p != 0; p &= p - 1 {
		each = append(each, p&-p)
	}
	return each
}

// IsServerWide reports whether only *.* takes the privileges.
func (p Privileges) IsServerWide() bool { return p&^serverWide == 0 }

func (p Privileges) String() string {
	var names []string
	for bit, name := range privilegeNames {
		if p>>bit&1 == 1 {
			names = append(names, name)
		}
	}
	if names == nil {
		return "USAGE"
	}
	return strings.Join(names, ", ")
}

// MarshalText stores names, which outlast the order of the bits.
func (p Privileges) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// UnmarshalText reads what MarshalText wrote.
func (p *Privileges) UnmarshalText(text []byte) error {
	for name := range strings.SplitSeq(string(text), ", ") {
		privilege, known := PrivilegeNamed(name)
		if !known {
			return fmt.Errorf("unknown privilege %q", name)
		}
		*p |= privilege
	}
	return nil
}

// Object is a table or view, with an empty Table a database, and when empty the whole server.
type Object struct {
	Database string `json:"database,omitempty"`
	Table    string `json:"table,omitempty"`
}

// All returns what ALL PRIVILEGES means on the object.
func (o Object) All() Privileges {
	if o.Database == "" {
		return Everything &^ GrantOption
	}
	return Everything &^ GrantOption &^ serverWide
}

func (o Object) covers(other Object) bool {
	return o.Database == "" || strings.EqualFold(o.Database, other.Database) && (o.Table == "" || strings.EqualFold(o.Table, other.Table))
}

func (o Object) equals(other Object) bool { return o.covers(other) && other.covers(o) }

func (o Object) String() string {
	part := func(name string) string {
		if name == "" {
			return "*"
		}
		return quote(name)
	}
	return part(o.Database) + "." + part(o.Table)
}

func quote(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

// Grant is some privileges on one object.
type Grant struct {
	On         Object     `json:"on"`
	Privileges Privileges `json:"privileges"`
}

// Rights are the grants of an account and of its active roles.
type Rights []Grant

// AllRights are those of root, and of sessions in the server's own process.
var AllRights = Rights{{Privileges: Everything}}

// On returns the privileges that hold for an object.
func (r Rights) On(object Object) (held Privileges) {
	for _, grant := range r {
		if grant.On.covers(object) {
			held |= grant.Privileges
		}
	}
	return held
}

// Has reports whether all of needed hold for the whole server.
func (r Rights) Has(needed Privileges) bool { return r.On(Object{})&needed == needed }

// Sees reports whether listings show an object: it, or something in it, has a privilege.
func (r Rights) Sees(object Object) bool {
	for _, grant := range r {
		if grant.Privileges&^serverWide&^GrantOption != 0 && (grant.On.covers(object) || object.covers(grant.On)) {
			return true
		}
	}
	return false
}
