package dnsload

import (
	"encoding/binary"
	"strconv"

	"github.com/miekg/dns"

	"github.com/lagwhy/lagwhy/internal/format/loadresult"
)

// statusOf returns the response code of a message that has a whole header.
// That a name does not exist is an answer.
func statusOf(message []byte) loadresult.Status {
	code := extendedCode(message)<<4 | int(message[3]&0xf)
	name, known := dns.RcodeToString[code]
	if code == dns.RcodeBadVers { // the number means BADSIG only inside a TSIG record
		name = "BADVERS"
	} else if !known {
		name = "RCODE" + strconv.Itoa(code)
	}
	return loadresult.Status{Name: name, Bad: code != dns.RcodeSuccess && code != dns.RcodeNameError}
}

// extendedCode returns the upper bits of the response code, which are in the
// OPT record (RFC 6891, 6.1.3). It steps over the other records, because
// unpacking them would cost more than all the rest of a query.
func extendedCode(message []byte) int {
	const questionFields, recordFields = 4, 10 // the bytes after the name
	number := func(at int) int { return int(binary.BigEndian.Uint16(message[at:])) }
	questions, before, additional := number(4), number(6)+number(8), number(10)
	if additional == 0 {
		return 0
	}
	at := headerSize
	for range questions {
		at = skipName(message, at) + questionFields
	}
	for record := range before + additional {
		if at = skipName(message, at); at+recordFields > len(message) {
			break
		}
		if record >= before && number(at) == int(dns.TypeOPT) {
			return int(message[at+4])
		}
		at += recordFields + number(at+8)
	}
	return 0
}

// skipName returns where a name ends, which is past the message if that is cut short.
func skipName(message []byte, at int) int {
	const pointer = 0xc0
	for at < len(message) && message[at] != 0 {
		if message[at] >= pointer {
			return at + 2
		}
		at += int(message[at]) + 1
	}
	return at + 1
}
