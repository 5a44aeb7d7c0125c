package main

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/lagwhy/lagwhy/accuracy/apps/internal/api"
	"github.com/lagwhy/lagwhy/accuracy/internal/tally"
)

type network struct {
	redis *redis.Client
	tally *tally.Client
	api   *api.Client
	fixed bool
}

type post struct {
	ID           int
	Author, Text string
}

func (n *network) timeline(ctx context.Context, user string) ([]post, error) {
	keys, err := n.redis.LRange(ctx, "timeline:"+user, 0, 49).Result()
	if err != nil {
		return nil, err
	}
	if n.fixed {
		return n.loadPosts(ctx, keys)
	}
	var posts []post
	for _, key := range keys {
		p, err := n.loadPost(ctx, key)
		if err != nil {
			return nil, err
		}
		posts = append(posts, p)
	}
	return posts, nil
}

func (n *network) loadPost(ctx context.Context, key string) (p post, _ error) {
	text, err := n.redis.Get(ctx, key).Bytes()
	if err != nil {
		return p, err
	}
	err = json.Unmarshal(text, &p)
	return p, err
}

// loadPosts still has a command for each key, but in one pipeline.
func (n *network) loadPosts(ctx context.Context, keys []string) ([]post, error) {
	pipeline, replies := n.redis.Pipeline(), make([]*redis.StringCmd, len(keys))
	for i, key := range keys {
		replies[i] = pipeline.Get(ctx, key)
	}
	if _, err := pipeline.Exec(ctx); err != nil {
		return nil, err
	}
	posts := make([]post, len(keys))
	for i, reply := range replies {
		if err := json.Unmarshal([]byte(reply.Val()), &posts[i]); err != nil {
			return nil, err
		}
	}
	return posts, nil
}

// following returns how many followers each account has that the user follows.
func (n *network) following(ctx context.Context, user string) ([]int, error) {
	accounts, err := n.redis.SMembers(ctx, "following:"+user).Result()
	if err != nil {
		return nil, err
	}
	if n.fixed {
		return n.tally.Counts(ctx, accounts...)
	}
	counts := make([]int, len(accounts))
	for i, account := range accounts {
		if counts[i], err = n.followerCount(ctx, account); err != nil {
			return nil, err
		}
	}
	return counts, nil
}

func (n *network) followerCount(ctx context.Context, account string) (int, error) {
	counts, err := n.tally.Counts(ctx, account)
	if err != nil {
		return 0, err
	}
	return counts[0], nil
}

func (n *network) unread(ctx context.Context, user string) ([]int, error) {
	return n.tally.Counts(ctx, "unread:"+user)
}

// profile asks for the whole profile, which its service has to rebuild three times in ten.
func (n *network) profile(ctx context.Context, user string) (string, error) {
	path := "/profiles"
	if n.fixed {
		path = "/profiles/brief"
	}
	return n.api.One(ctx, path, user)
}

// statistics keeps an answer for a moment, so that a few requests cost a call more than the rest.
func (n *network) statistics(ctx context.Context, user string) (string, error) {
	key := "statistics:" + user
	kept, err := n.redis.Get(ctx, key).Result()
	if !errors.Is(err, redis.Nil) {
		return kept, err
	}
	fresh, err := n.api.One(ctx, "/statistics", user)
	if err != nil {
		return "", err
	}
	return fresh, n.redis.Set(ctx, key, fresh, 250*time.Millisecond).Err()
}
