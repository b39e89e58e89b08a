package dialect

import (
	"strings"

	"lakesql/server/internal/accounts"
)

// In these statements the zero accounts.Name is CURRENT_USER.
type (
	// DefineAccounts is CREATE USER, CREATE ROLE, ALTER USER or SET PASSWORD.
	DefineAccounts struct {
		Accounts []AccountDefinition
		Create   bool
		// Conditional is IF NOT EXISTS, or in an ALTER, IF EXISTS.
		Conditional bool
		// Locked and RequireTLS are nil where the statement leaves them as they are.
		Locked, RequireTLS *bool
		// DefaultRoles is nil likewise.
		DefaultRoles *RoleChoice
	}
	// AccountDefinition is an account with its IDENTIFIED clause.
	AccountDefinition struct {
		Name     accounts.Name
		Plugin   string
		Password *string
	}
	// RoleChoice is All of an account's roles, or those in Roles.
	RoleChoice struct {
		All   bool
		Roles []accounts.Name
	}
	// DropAccounts is DROP USER or DROP ROLE.
	DropAccounts struct {
		Names    []accounts.Name
		IfExists bool
	}
	// RenameAccounts is RENAME USER.
	RenameAccounts struct{ From, To []accounts.Name }
	// Grant is GRANT or REVOKE, of Roles or else of privileges.
	Grant struct {
		Revoke     bool
		Roles      []accounts.Name
		Privileges accounts.Privileges
		// All adds ALL PRIVILEGES.
		All bool
		// On has "*" for any database or table. It is nil in a REVOKE ALL that is for every level.
		On       *TableName
		Accounts []accounts.Name
	}
	// SetRole picks the session's roles. Nil means the default ones.
	SetRole struct{ Choice *RoleChoice }
	// ShowGrants is SHOW GRANTS.
	ShowGrants struct {
		For   accounts.Name
		Using []accounts.Name
	}
	// FlushPrivileges reads the accounts anew.
	FlushPrivileges struct{}
)

func (*DefineAccounts) statement()  {}
func (*DropAccounts) statement()    {}
func (*RenameAccounts) statement()  {}
func (*Grant) statement()           {}
func (*SetRole) statement()         {}
func (*ShowGrants) statement()      {}
func (*FlushPrivileges) statement() {}

func (p *parser) account() accounts.Name {
	if p.accept("CURRENT_USER ( )", "CURRENT_USER", "USER ( )") {
		return accounts.Name{}
	}
	user, host := p.nameOrText(), ""
	if at := p.peek(); at.kind == verbatim && at.value[0] == '@' {
		if host = p.next().value[1:]; host == "" {
			host = p.nameOrText()
		}
	}
	return accounts.NewName(user, host)
}

func (p *parser) accountList() (names []accounts.Name) {
	p.list(func() { names = append(names, p.account()) })
	return names
}

func (p *parser) createRoles() Statement {
	create := &DefineAccounts{Create: true, Conditional: p.accept("IF NOT EXISTS"), Locked: new(true)}
	for _, name := range p.accountList() {
		create.Accounts = append(create.Accounts, AccountDefinition{Name: name})
	}
	return create
}

func (p *parser) defineUsers(create bool) Statement {
	define := &DefineAccounts{Create: create, Conditional: create && p.accept("IF NOT EXISTS") || !create && p.accept("IF EXISTS")}
	p.list(func() { define.Accounts = append(define.Accounts, p.accountDefinition()) })
	for !p.atEnd() {
		switch {
		case p.accept("DEFAULT ROLE"):
			define.DefaultRoles = p.roleChoice()
		case p.accept("REQUIRE SSL", "REQUIRE NONE"):
			define.RequireTLS = new(p.peekAt(-1).is("SSL"))
		case p.accept("ACCOUNT LOCK", "ACCOUNT UNLOCK"):
			define.Locked = new(p.peekAt(-1).is("LOCK"))
		case p.accept("PASSWORD EXPIRE NEVER"):
		default:
			p.fail("IDENTIFIED BY, DEFAULT ROLE, REQUIRE SSL or NONE, or ACCOUNT LOCK or UNLOCK; accounts have no other options")
		}
	}
	return define
}

func (p *parser) accountDefinition() AccountDefinition {
	definition := AccountDefinition{Name: p.account()}
	if !p.accept("IDENTIFIED") {
		return definition
	}
	if p.accept("WITH") {
		if definition.Plugin = strings.ToLower(p.nameOrText()); !p.peek().isAny("BY", "AS") {
			definition.Password = new("")
			return definition
		}
	}
	p.expect("BY")
	definition.Password = new(p.text())
	return definition
}

func (p *parser) setPassword() Statement {
	var definition AccountDefinition
	if p.accept("FOR") {
		definition.Name = p.account()
	}
	p.expect("=")
	definition.Password = new(p.text())
	return &DefineAccounts{Accounts: []AccountDefinition{definition}}
}

func (p *parser) roleChoice() *RoleChoice {
	if p.accept("ALL", "NONE") {
		return &RoleChoice{All: p.peekAt(-1).is("ALL"), Roles: []accounts.Name{}}
	}
	return &RoleChoice{Roles: p.accountList()}
}

func (p *parser) setRole() Statement {
	if p.accept("DEFAULT") {
		return &SetRole{}
	}
	return &SetRole{Choice: p.roleChoice()}
}

func (p *parser) setDefaultRole() Statement {
	define := &DefineAccounts{DefaultRoles: p.roleChoice()}
	p.expect("TO")
	for _, name := range p.accountList() {
		define.Accounts = append(define.Accounts, AccountDefinition{Name: name})
	}
	return define
}

func (p *parser) dropAccounts() Statement {
	drop := &DropAccounts{IfExists: p.accept("IF EXISTS")}
	drop.Names = p.accountList()
	return drop
}

func (p *parser) renameAccounts() Statement {
	rename := &RenameAccounts{}
	p.list(func() {
		rename.From = append(rename.From, p.account())
		p.expect("TO")
		rename.To = append(rename.To, p.account())
	})
	return rename
}

func (p *parser) grant(revoke bool) Statement {
	grant, preposition := &Grant{Revoke: revoke}, "TO"
	if revoke {
		preposition = "FROM"
	}
	ahead := p.over(p.tokens[p.position:])
	switch ahead.until("ON", preposition); {
	case ahead.peek().is("ON"):
		p.list(func() { p.privilege(grant) })
		p.expect("ON")
		grant.On = p.grantLevel()
	case revoke && p.accept("ALL PRIVILEGES", "ALL"):
		p.accept(", GRANT OPTION")
	default:
		grant.Roles = p.accountList()
	}
	p.expect(preposition)
	grant.Accounts = p.accountList()
	if !revoke && grant.On != nil && p.accept("WITH GRANT OPTION") {
		grant.Privileges |= accounts.GrantOption
	} else if p.sees("WITH ADMIN OPTION") > 0 {
		refuse("WITH ADMIN OPTION is not supported: granting a role takes SUPER")
	}
	return grant
}

func (p *parser) privilege(grant *Grant) {
	if p.accept("ALL PRIVILEGES", "ALL") {
		grant.All = true
		return
	}
	var words []string
	for p.peek().kind == word && !p.peek().is("ON") {
		words = append(words, strings.ToUpper(p.next().value))
	}
	privilege, known := accounts.PrivilegeNamed(strings.Join(words, " "))
	switch {
	case words == nil:
		p.fail("a privilege")
	case !known:
		refuse("there is no privilege %s; there are %s", strings.Join(words, " "), accounts.Everything)
	case p.peek().is("("):
		refuse("privileges on single columns are not supported: grant SELECT on a view of those columns")
	}
	grant.Privileges |= privilege
}

func (p *parser) grantLevel() *TableName {
	if p.peek().isAny("PROCEDURE", "FUNCTION") && p.peekAt(1).isName() && !p.peekAt(1).isAny("TO", "FROM") {
		refuse("a procedure needs privileges on its target table, and has none of its own")
	}
	p.accept("TABLE")
	if p.accept("* . *") {
		return &TableName{Database: "*", Table: "*"}
	}
	var parts []string
	for more := true; more; more = p.accept(".") {
		if p.accept("*") {
			parts = append(parts, "*")
			break
		}
		name := p.name()
		if strings.ContainsAny(name, "%*") {
			refuse("names in GRANT and REVOKE are not patterns: name each database, or use *.*")
		}
		parts = append(parts, strings.ReplaceAll(name, `\_`, "_"))
	}
	last := len(parts) - 1
	return &TableName{Database: strings.Join(parts[:last], "."), Table: parts[last]}
}

func (p *parser) showGrants() Statement {
	show := &ShowGrants{}
	if p.accept("FOR") {
		if show.For = p.account(); p.accept("USING") {
			show.Using = p.accountList()
		}
	}
	return show
}
