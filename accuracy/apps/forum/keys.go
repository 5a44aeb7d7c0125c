package main

import (
	"crypto/sha256"
	"net/http"
	"sync"

	"github.com/gin-gonic/gin"
	"golang.org/x/crypto/bcrypt"

	"github.com/lagwhy/lagwhy/accuracy/internal/service"
)

// A keyring checks an API key as it would a password.
type keyring struct {
	hash     []byte
	remember bool
	verified sync.Map // by SHA-256
}

func newKeyring(remember bool) *keyring {
	return &keyring{hash: service.Must(bcrypt.GenerateFromPassword([]byte("demo"), 11)), remember: remember}
}

func (k *keyring) verify(key string) bool {
	digest := sha256.Sum256([]byte(key))
	if _, known := k.verified.Load(digest); known {
		return true
	}
	valid := bcrypt.CompareHashAndPassword(k.hash, []byte(key)) == nil
	if valid && k.remember {
		k.verified.Store(digest, true)
	}
	return valid
}

func requireKey(keys *keyring) gin.HandlerFunc {
	return func(c *gin.Context) {
		if !keys.verify(c.Query("key")) {
			c.AbortWithStatus(http.StatusUnauthorized)
			return
		}
		c.Next()
	}
}
