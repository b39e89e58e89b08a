package jsontext

import (
	"iter"
	"strings"
)

// Everything here takes valid JSON, with any spacing inside but none around it.
// On other text it gives nonsense, but ends and doesn't panic.

// IsObject reports whether a value is an object.
func IsObject(value string) bool { return strings.HasPrefix(value, "{") }

// IsArray reports whether a value is an array.
func IsArray(value string) bool { return strings.HasPrefix(value, "[") }

// IsString reports whether a value is a string.
func IsString(value string) bool { return strings.HasPrefix(value, `"`) }

// Trim removes the white space around a document.
func Trim(text string) string { return strings.Trim(text, " \t\r\n") }

var separates = [256]bool{' ': true, '\t': true, '\r': true, '\n': true, ',': true, ':': true}

// next returns the first value or key in the inside of an array or object, and
// what follows it. At the end the value is empty.
func next(text string) (value, rest string) {
	start := 0
	for start < len(text) && separates[text[start]] {
		start++
	}
	depth := 0
	for at := start; at < len(text); at++ {
		switch c := text[at]; {
		case c == '"':
			at = stringEnd(text, at) - 1
		case c == '{' || c == '[':
			depth++
		case depth == 0 && (separates[c] || c == '}' || c == ']'):
			return text[start:at], text[at:]
		case c == '}' || c == ']':
			depth--
		}
	}
	return text[start:], ""
}

// Elements yields the elements of an array.
func Elements(array string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for element, rest := next(array[1:]); element != "" && yield(element); {
			element, rest = next(rest)
		}
	}
}

// Members yields the keys of an object, without their quotes, and its values.
func Members(object string) iter.Seq2[string, string] {
	return func(yield func(key, value string) bool) {
		for key, rest := next(object[1:]); key != ""; key, rest = next(rest) {
			var value string
			if value, rest = next(rest); value == "" || !yield(Unquote(key), value) {
				return
			}
		}
	}
}

// Values yields the elements of an array or the values of an object, and nothing for a scalar.
func Values(value string) iter.Seq[string] {
	return func(yield func(string) bool) {
		if IsArray(value) {
			Elements(value)(yield)
		} else if IsObject(value) {
			Members(value)(func(_, member string) bool { return yield(member) })
		}
	}
}

// Get returns the value of a key in an object.
func Get(object, key string) (value string, found bool) {
	for name, member := range Members(object) {
		if name == key {
			value, found = member, true // of equal keys the last counts
		}
	}
	return value, found
}
