package load

import (
	"testing"

	"github.com/lagwhy/lagwhy/internal/base/testenv"
)

func TestMain(m *testing.M) {
	testenv.MostlyWait()
	m.Run()
}
