// Package secret keeps credentials out of what is shown or stored.
package secret

import "regexp"

// Mask stands where a secret was.
const Mask = "[secret]"

const words = `(?:passw(?:or)?d|passphrase|secret|token|credential|authorization|(?:api|access|private|signing)[_-]?key|access_?signature|connection[_-]?string)`

var (
	name = regexp.MustCompile(`(?i)` + words + `|(?:^|[_-])(?:pass|pwd?|key|pin|auth|salt|cookie)$`)
	// written matches a URL's password, whole or cut short by an ellipsis, or the
	// value of a flag or an assignment that is named like a secret. A variable in
	// its place is none. Groups 2 and 5 are the secret, and the others surround it.
	written = regexp.MustCompile(`(?i)(://[^\s:/@]*:)([^\s$][^\s"]*)(@|…)|(` + words + `[\w-]*=["']?|--[\w-]*` + words + `\s+["']?)([^\s;&"'$-][^\s;&"']*)`)
)

// IsName says whether a variable or a header is named like a secret.
func IsName(text string) bool { return name.MatchString(text) }

// Hide masks the secrets that can be told by how they are written.
func Hide(text string) string { return written.ReplaceAllString(text, "$1$4"+Mask+"$3") }
