package main

import (
	"context"

	"gorm.io/gorm"
)

type User struct {
	ID   int64
	Name string
}

type Post struct {
	ID, ThreadID, AuthorID int64
	Body                   string
	Author                 User
}

type Thread struct {
	ID, AuthorID int64
	Title        string
	Author       User
	Posts        []Post
}

type board struct {
	db      *gorm.DB
	preload bool
}

func (b *board) latest(ctx context.Context, limit int) (threads []Thread, _ error) {
	query := b.db.WithContext(ctx).Order("id DESC").Limit(limit)
	if b.preload {
		query = query.Preload("Author")
	}
	if err := query.Find(&threads).Error; err != nil || b.preload {
		return threads, err
	}
	for i := range threads {
		if err := b.loadAuthor(ctx, &threads[i]); err != nil {
			return nil, err
		}
	}
	return threads, nil
}

func (b *board) loadAuthor(ctx context.Context, thread *Thread) error {
	return b.db.WithContext(ctx).First(&thread.Author, thread.AuthorID).Error
}

// thread makes four queries from one line: the thread, its author, its posts and theirs.
func (b *board) thread(ctx context.Context, id string) (thread Thread, err error) {
	err = b.db.WithContext(ctx).Preload("Author").Preload("Posts.Author").First(&thread, "id = ?", id).Error
	return thread, err
}

func (b *board) user(ctx context.Context, id string) (user User, err error) {
	err = b.db.WithContext(ctx).First(&user, "id = ?", id).Error
	return user, err
}
