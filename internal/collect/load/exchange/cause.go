package exchange

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"

	"github.com/lagwhy/lagwhy/internal/format/loadresult"
)

// CauseOf classifies an error from a connection.
func CauseOf(err error) loadresult.Cause {
	for errno, cause := range errnoCauses {
		if errors.Is(err, errno) {
			return cause
		}
	}
	var network net.Error
	var operation *net.OpError
	switch {
	case errors.Is(err, io.EOF):
		return loadresult.Closed
	case errors.Is(err, io.ErrUnexpectedEOF):
		return loadresult.CutShort
	case errors.Is(err, context.Canceled), errors.As(err, &network) && network.Timeout():
		return loadresult.Timeout
	case errors.As(err, new(*tls.CertificateVerificationError)), errors.As(err, new(tls.RecordHeaderError)),
		errors.As(err, &operation) && (operation.Op == "remote error" || operation.Op == "local error"): // alerts
		return loadresult.TLS
	}
	return loadresult.Other
}
