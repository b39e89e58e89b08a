package text

import (
	"regexp"
	"strings"

	"lakesql/internal/plan"
	"lakesql/internal/sqlerr"
	"lakesql/internal/types"
	"lakesql/planner/internal/function/kernel"
	"lakesql/planner/internal/function/typing"
)

const (
	regexpIllegalArgument sqlerr.Code = 3685
	regexpOutOfBounds     sqlerr.Code = 3686
	regexpSyntax          sqlerr.Code = 3688
)

// regexpFunction defines a function of a subject, a pattern and further
// optional parameters, of which the last is the match type.
func regexpFunction(result types.Type, body func(*kernel.Row, *regexp.Regexp), further ...typing.Parameter) typing.Definition {
	parameters := append([]typing.Parameter{str, str}, further...)
	return typing.Custom(func(c typing.Call) *plan.Expr {
		matchType := ""
		if c.CollationOf(c.Args[:2]...).IgnoresCase() {
			c.Name, matchType = c.Name+"_ci", "i"
		}
		return c.Returns(result, kernel.Stateful(func() func(*kernel.Row) {
			byMatchType := kernel.NewMemo(func(given string) *kernel.Memo[*regexp.Regexp] {
				flags := regexpFlags(matchType + given)
				return kernel.NewMemo(func(pattern string) *regexp.Regexp { return compileRegexp(flags, pattern) })
			})
			return func(r *kernel.Row) {
				given := ""
				if r.Len() == len(parameters) {
					given = r.Text(r.Len() - 1)
				}
				body(r, byMatchType.Get(given).Get(r.Text(1)))
			}
		}))
	}, parameters...).Optional(len(further))
}

func regexpFlags(matchType string) (flags string) {
	for _, letter := range matchType {
		flag, ok := map[rune]string{'c': "(?-i)", 'i': "(?i)", 'm': "(?m)", 'n': "(?s)", 'u': ""}[letter]
		if !ok {
			sqlerr.Throwf(sqlerr.WrongArguments, "Incorrect arguments to a regular expression: unknown match type '%c'", letter)
		}
		flags += flag
	}
	return flags
}

func compileRegexp(flags, pattern string) *regexp.Regexp {
	if pattern == "" {
		sqlerr.Throwf(regexpIllegalArgument, "Illegal argument to a regular expression.")
	}
	compiled, err := regexp.Compile(flags + pattern)
	if err != nil {
		sqlerr.Throwf(regexpSyntax, "Syntax error in regular expression (look-around and back-references are not supported): %v", err)
	}
	return compiled
}

// searched returns the subject in two parts: before the position in argument arg, and from there on.
func searched(r *kernel.Row, arg int) (skipped, rest string) {
	subject, position, u := r.Text(0), r.IntOr(arg, 1), unitOf(r.Type(0))
	if position < 1 || position > 1 && position > u.count(subject)+1 {
		sqlerr.Throwf(regexpOutOfBounds, "Index out of bounds in regular expression search.")
	}
	start := u.offset(subject, position-1)
	return subject[:start], subject[start:]
}

// occurrence returns the bounds of the nth match, or nil.
func occurrence(pattern *regexp.Regexp, text string, n int64) []int {
	if n <= 1 {
		return pattern.FindStringIndex(text)
	}
	if matches := pattern.FindAllStringIndex(text, int(n)); int64(len(matches)) == n {
		return matches[n-1]
	}
	return nil
}

func regexpLike(r *kernel.Row, pattern *regexp.Regexp) { r.SetBool(pattern.MatchString(r.Text(0))) }

func regexpInstr(r *kernel.Row, pattern *regexp.Regexp) {
	skipped, text := searched(r, 2)
	bound := r.IntOr(4, 0)
	if bound != 0 && bound != 1 {
		sqlerr.Throwf(sqlerr.WrongArguments, "Incorrect arguments to regexp_instr: return_option must be 1 or 0.")
	}
	r.SetInt(0)
	if match := occurrence(pattern, text, r.IntOr(3, 1)); match != nil {
		r.SetInt(1 + unitOf(r.Type(0)).count(r.Text(0)[:len(skipped)+match[bound]]))
	}
}

func regexpSubstr(r *kernel.Row, pattern *regexp.Regexp) {
	_, text := searched(r, 2)
	if match := occurrence(pattern, text, r.IntOr(3, 1)); match != nil {
		r.SetText(text[match[0]:match[1]])
	} else {
		r.SetNull()
	}
}

func regexpReplace(r *kernel.Row, pattern *regexp.Regexp) {
	skipped, text := searched(r, 3)
	out, copied, only := append(r.Buffer(), skipped...), 0, r.IntOr(4, 0)
	for i, match := range pattern.FindAllStringSubmatchIndex(text, -1) {
		if (only == 0 || int64(i+1) == max(only, 1)) && len(out) <= kernel.MaxValueBytes && text != "" {
			out = appendReplacement(append(out, text[copied:match[0]]...), r.Text(2), text, match)
			copied = match[1]
		}
	}
	r.SetBuffer(append(out, text[copied:]...))
}

// appendReplacement expands $1 to a group, and drops a backslash before any character.
func appendReplacement(out []byte, replacement, text string, match []int) []byte {
	for len(out) <= kernel.MaxValueBytes {
		at := strings.IndexAny(replacement, `$\`)
		if at < 0 {
			break
		}
		out = append(out, replacement[:at]...)
		isEscape := replacement[at] == '\\'
		if replacement = replacement[at+1:]; isEscape {
			escaped := min(1, len(replacement))
			out, replacement = append(out, replacement[:escaped]...), replacement[escaped:]
			continue
		}
		group, digits := 0, 0
		for ; digits < len(replacement) && replacement[digits]-'0' <= 9 && 2*(group*10+int(replacement[digits]-'0')) < len(match); digits++ {
			group = group*10 + int(replacement[digits]-'0')
		}
		if digits == 0 {
			sqlerr.Throwf(regexpOutOfBounds, "Index out of bounds in regular expression search: a $ in the replacement names no group")
		}
		if replacement = replacement[digits:]; match[2*group] >= 0 {
			out = append(out, text[match[2*group]:match[2*group+1]]...)
		}
	}
	return append(out, replacement...)
}
