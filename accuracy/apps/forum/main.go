// Forum is a message board, on gin and gorm.
package main

import (
	"net/http"

	"github.com/gin-gonic/gin"
	"gorm.io/driver/postgres"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"

	"github.com/lagwhy/lagwhy/accuracy/apps/internal/app"
	"github.com/lagwhy/lagwhy/accuracy/internal/backends"
	"github.com/lagwhy/lagwhy/accuracy/internal/service"
)

type server struct {
	board   *board
	members *members
}

func main() {
	db := service.Must(gorm.Open(postgres.Open(app.Backend(backends.PostgresVariable)), &gorm.Config{Logger: logger.Discard}))
	service.Must(db.DB()).SetMaxIdleConns(20)
	s := &server{&board{db: db, preload: service.Fixed()}, newMembers(service.Fixed())}

	gin.SetMode(gin.ReleaseMode)
	routes := gin.New()
	routes.Use(gin.Recovery(), secureHeaders())
	routes.GET("/threads", s.listThreads)
	routes.GET("/threads/:id", s.showThread)
	routes.GET("/users/:id", s.showUser)
	routes.GET("/digest/recipients", s.countRecipients)
	routes.Group("/api", requireKey(newKeyring(service.Fixed()))).GET("/users/:id", s.exportUser)
	app.Serve(routes)
}

func secureHeaders() gin.HandlerFunc {
	return func(c *gin.Context) {
		c.Header("X-Frame-Options", "DENY")
		c.Next()
	}
}

func respond(c *gin.Context, reply any, err error) {
	if err != nil {
		c.String(http.StatusInternalServerError, "%v", err)
		return
	}
	c.JSON(http.StatusOK, reply)
}

func (s *server) listThreads(c *gin.Context) {
	threads, err := s.board.latest(c.Request.Context(), 30)
	respond(c, threads, err)
}

func (s *server) showThread(c *gin.Context) {
	thread, err := s.board.thread(c.Request.Context(), c.Param("id"))
	respond(c, thread, err)
}

func (s *server) showUser(c *gin.Context) {
	user, err := s.board.user(c.Request.Context(), c.Param("id"))
	respond(c, user, err)
}

func (s *server) exportUser(c *gin.Context) {
	user, err := s.board.user(c.Request.Context(), c.Param("id"))
	respond(c, gin.H{"version": 1, "user": user}, err)
}

func (s *server) countRecipients(c *gin.Context) {
	respond(c, len(s.members.recipients()), nil)
}
