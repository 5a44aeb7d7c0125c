// Policy is a gRPC server that evaluates a long access rule by recursion.
package main

import (
	"context"
	"go/ast"
	"go/parser"
	"go/token"
	"strconv"
	"strings"

	"github.com/lagwhy/lagwhy/accuracy/internal/service"
	"github.com/lagwhy/lagwhy/accuracy/internal/sidecar"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

func allows(rule ast.Expr, user string) bool {
	switch rule := rule.(type) {
	case *ast.BinaryExpr:
		if rule.Op == token.LAND {
			return allows(rule.X, user) && allows(rule.Y, user)
		}
		return allows(rule.X, user) || allows(rule.Y, user)
	case *ast.Ident:
		return rule.Name == user
	}
	return false
}

func main() {
	users := make([]string, 6000)
	for i := range users {
		users[i] = "user" + strconv.Itoa(i)
	}
	rule := service.Must(parser.ParseExpr(strings.Join(users, " || ")))
	var options []grpc.ServerOption
	if service.Fixed() {
		options = append(options, grpc.NumStreamWorkers(32))
	}
	sidecar.Run(func(_ context.Context, user *wrapperspb.StringValue) (*wrapperspb.StringValue, error) {
		return wrapperspb.String(strconv.FormatBool(allows(rule, user.Value))), nil
	}, options...)
}
