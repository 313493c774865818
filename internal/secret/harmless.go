package secret

import (
	"regexp"
	"slices"
	"strings"
)

// switches are harmless under any name.
var switches = strings.Fields("true false yes no on off none null 0 1")

// commonWords say nothing of anyone: settings' usual values, and words without
// which a log or one of our own messages could not be read.
var commonWords = strings.Fields(`
	a an and as at by for from if in is it not of or the to was with all any auto default enable enabled disable disabled
	trace debug info notice warn warning error fatal critical quiet verbose
	dev development local test testing stage staging prod production ci
	application text plain json xml yaml csv binary octet stream utf ascii gzip en us utc c py js
	http https tcp amqp amqps postgres postgresql sqlite redis mysql jdbc file localhost sslmode
	sqs sns rabbitmq servicebus aws azure celery node python java go sh
	eu ap sa ca me af east west north south central northeast southeast
	app main src bin dist build run start serve server service client worker workers consumer consume producer handler
	queue queues topic exchange message messages event events task tasks job jobs batch fifo standard broker
	database db schema table migrate migration migrations state data cache log logs tmp done output effect effects
	order orders payment payments invoice invoices customer customers user users item items charge charges mail email
	created updated deleted placed paid pending new failed stopped sweep case canary
	host port path pool prefetch parallel profile solo prefork threads gevent eventlet usd eur gbp v1 v2 v3 id get post put patch delete
	ack nack reject receive delivery send publish begin select insert update commit rollback transaction write sync rename`)

var (
	loopback = regexp.MustCompile(`\b(?:127\.0\.0\.1|0\.0\.0\.0)\b`)
	number   = regexp.MustCompile(`^\d{1,5}(?:ms|s|m|h|d|[kmg]i?b?)?$`)
	digit    = regexp.MustCompile(`\d`)
	// ordinary matches a text whose other characters only separate words.
	ordinary = regexp.MustCompile(`^[\w\s.,:;/=@?&+{}\[\]"'-]*$`)
	// plainWords matches what reads as a name rather than as a key, such as a subcommand or a path.
	plainWords = regexp.MustCompile(`^[\s./:_-]*(?:[A-Za-z][a-z]{0,15}\d?(?:[\s./:_-]+|$))*$`)
)

// harmless says whether a text has only common words, those of public, and a small number.
func harmless(text string, public map[string]bool) bool {
	const mostDigits = 6
	text = loopback.ReplaceAllString(strings.ToLower(text), "localhost")
	words := alphanumeric.FindAllString(text, -1)
	if !ordinary.MatchString(text) || len(digit.FindAllString(text, mostDigits+1)) > mostDigits || len(words) == 0 && len(text) > distinctive {
		return false
	}
	return !slices.ContainsFunc(words, func(word string) bool {
		return !number.MatchString(word) && !public[word] && !slices.Contains(commonWords, word) && !slices.Contains(switches, word)
	})
}
