package main

import "regexp"

// quotedSecret matches a URL's password, whole or cut short by an ellipsis, and
// the key of a connection string. Its groups are the text around the secret.
var quotedSecret = regexp.MustCompile(`(?i)(://[^\s:/@]*:)\S*(@|…)|((?:SharedAccess(?:Key|Signature)|password)=)[^\s;&"]+`)

// withoutSecrets masks the credentials in an error's text. An error quotes what
// it refuses, and that may be an endpoint typed in the wrong place.
func withoutSecrets(text string) string { return quotedSecret.ReplaceAllString(text, "$1$3[secret]$2") }
