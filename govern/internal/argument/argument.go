// Package argument matches the arguments of a CALL to a procedure's parameters,
// and converts them. Whatever doesn't fit is an error that says what would.
package argument

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"lakesql/internal/plan"
	"lakesql/internal/sqlerr"
	"lakesql/internal/types"
)

// Form is the shape of an argument.
type Form uint8

// The forms.
const (
	Scalar Form = iota // one value
	Array              // array(a, b, ...)
	Map                // map(key, value, ...)
)

// Given is one argument of a CALL, evaluated.
type Given struct {
	// Name is empty for a positional argument.
	Name   string
	Form   Form
	Values []types.Value
}

// Kind is what a parameter takes, in the words of an error message.
type Kind string

// The kinds.
const (
	Text     Kind = "a string"
	Flag     Kind = "TRUE or FALSE"
	Integer  Kind = "a whole number"
	Count    Kind = "a whole number from 0 up"
	Positive Kind = "a whole number from 1 up"
	Share    Kind = "a number above 0, up to 1"
	Time     Kind = "a time such as TIMESTAMP '2030-01-31 08:00:00'"
	Texts    Kind = "strings, as in array('a', 'b')"
	Integers Kind = "whole numbers, as in array(1, 2)"
	Pairs    Kind = "pairs, as in map('key', 'value')"
)

// Parameter is an argument that a procedure takes, or a key of its options.
type Parameter struct {
	Name     string
	Kind     Kind
	Required bool
	// Choices, if any, are the strings allowed, in any case.
	Choices []string
	// Keys, if any, are what Pairs may hold. They are then read as parameters are.
	Keys []Parameter
}

// Set holds converted arguments by the names of their parameters. NULL counts as not given.
type Set map[string]any

// Errorf returns the error about a bad argument.
func Errorf(format string, args ...any) error {
	return sqlerr.New(sqlerr.WrongArguments, format, args...)
}

// Bind checks the arguments of a procedure.
func Bind(procedure string, parameters []Parameter, arguments []Given) (Set, error) {
	set, seen, named := Set{}, map[string]bool{}, false
	for i, given := range arguments {
		at := i
		switch named = named || given.Name != ""; {
		case given.Name != "":
			if at = indexOf(parameters, given.Name); at < 0 {
				return nil, Errorf("%s has no argument %q; its arguments are %s", procedure, given.Name, namesOf(parameters))
			}
		case named:
			return nil, Errorf("argument %d of %s needs a name, since it follows a named one", i+1, procedure)
		case i >= len(parameters):
			return nil, Errorf("%s was given too many arguments; it takes %s", procedure, namesOf(parameters))
		}
		p := parameters[at]
		if seen[p.Name] {
			return nil, Errorf("the argument %s of %s is given twice", p.Name, procedure)
		}
		seen[p.Name] = true
		if err := set.add(procedure, p, given); err != nil {
			return nil, err
		}
	}
	for _, p := range parameters {
		if p.Required && !set.Has(p.Name) {
			return nil, Errorf("%s needs the argument %s; its arguments are %s", procedure, p.Name, namesOf(parameters))
		}
	}
	return set, nil
}

func indexOf(parameters []Parameter, name string) int {
	return slices.IndexFunc(parameters, func(p Parameter) bool { return strings.EqualFold(p.Name, name) })
}

func namesOf(parameters []Parameter) string {
	return strings.Join(plan.Map(parameters, func(p Parameter) string { return p.Name }), ", ")
}

func (s Set) add(procedure string, p Parameter, given Given) error {
	if given.Form == Scalar && len(given.Values) == 1 && given.Values[0].Null {
		return nil
	}
	texts := plan.Map(given.Values, types.Value.String)
	value, ok := p.convert(given.Form, texts)
	switch {
	case len(p.Choices) > 0 && !ok:
		return Errorf("%s of %s is one of %s, not %q", p.Name, procedure, strings.Join(p.Choices, ", "), strings.Join(texts, ", "))
	case !ok || slices.ContainsFunc(given.Values, func(v types.Value) bool { return v.Null }):
		return Errorf("%s of %s takes %s, not %q", p.Name, procedure, p.Kind, strings.Join(texts, ", "))
	}
	s[p.Name] = value
	for i := 0; p.Keys != nil && i < len(texts); i += 2 {
		at := indexOf(p.Keys, texts[i])
		if at < 0 {
			return Errorf("%s has no option %q; its options are %s", procedure, texts[i], namesOf(p.Keys))
		} else if s.Has(p.Keys[at].Name) {
			return Errorf("the option %s of %s is given twice", p.Keys[at].Name, procedure)
		} else if err := s.add(procedure, p.Keys[at], Given{Values: given.Values[i+1 : i+2]}); err != nil {
			return err
		}
	}
	return nil
}

func (p Parameter) convert(form Form, texts []string) (value any, ok bool) {
	switch p.Kind {
	case Pairs:
		pairs := map[string]string{}
		for i := 1; i < len(texts); i += 2 {
			pairs[texts[i-1]] = texts[i]
		}
		return pairs, form == Map && len(texts)%2 == 0
	case Texts:
		return texts, form != Map
	case Integers:
		numbers := make([]int64, len(texts))
		for i, text := range texts {
			var err error
			if numbers[i], err = strconv.ParseInt(text, 10, 64); err != nil {
				return nil, false
			}
		}
		return numbers, form != Map
	}
	if form != Scalar || len(texts) != 1 {
		return nil, false
	}
	return p.convertScalar(texts[0])
}

func (p Parameter) convertScalar(text string) (value any, ok bool) {
	switch p.Kind {
	case Flag:
		flag, err := strconv.ParseBool(strings.ToLower(text))
		return flag, err == nil
	case Integer, Count, Positive:
		n, err := strconv.ParseInt(text, 10, 64)
		return n, err == nil && (p.Kind == Integer || n > 0 || n == 0 && p.Kind == Count)
	case Share:
		share, err := strconv.ParseFloat(text, 64)
		return share, err == nil && share > 0 && share <= 1
	case Time:
		// MySQL would read some plain numbers as dates, where the user meant milliseconds.
		parsed, ok := types.ParseDatetime(text)
		return parsed, ok && strings.Contains(text, "-")
	}
	if p.Choices != nil {
		text = strings.ToLower(text)
	}
	return text, p.Choices == nil || slices.Contains(p.Choices, text)
}

// Has reports whether an argument or option was given.
func (s Set) Has(name string) bool { return s[name] != nil }

func get[T any](s Set, name string, fallback T) T {
	if !s.Has(name) {
		return fallback
	}
	return s[name].(T)
}

// Text returns a string, or "".
func (s Set) Text(name string) string { return get(s, name, "") }

// Flag returns a boolean.
func (s Set) Flag(name string, fallback bool) bool { return get(s, name, fallback) }

// Int returns a whole number.
func (s Set) Int(name string, fallback int64) int64 { return get(s, name, fallback) }

// Share returns a fraction.
func (s Set) Share(name string, fallback float64) float64 { return get(s, name, fallback) }

// Texts returns an array of strings, or nil.
func (s Set) Texts(name string) []string { return get[[]string](s, name, nil) }

// Ints returns an array of whole numbers, or nil.
func (s Set) Ints(name string) []int64 { return get[[]int64](s, name, nil) }

// Pairs returns a map, or nil.
func (s Set) Pairs(name string) map[string]string { return get[map[string]string](s, name, nil) }

// Time returns a moment, which is in zone unless it has an offset, or the zero time.
func (s Set) Time(name string, zone *time.Location) time.Time {
	if !s.Has(name) {
		return time.Time{}
	}
	parsed := s[name].(types.ParsedDatetime)
	t := time.UnixMicro(parsed.Micros - parsed.OffsetMicros).UTC()
	if parsed.HasOffset {
		return t
	}
	return time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), zone)
}
