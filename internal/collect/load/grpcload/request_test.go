package grpcload

import (
	"bytes"
	"compress/gzip"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"
	"google.golang.org/protobuf/types/known/durationpb"
	"pgregory.net/rapid"

	"github.com/lagwhy/lagwhy/internal/collect/load/httpload"
	"github.com/lagwhy/lagwhy/internal/collect/load/vary"
)

func shopMethod(t *testing.T, name string) method {
	t.Helper()
	p := preparer{types: new(Types)}
	if err := p.types.ReadFiles([]string{"testdata/api/shop.proto"}); err != nil {
		t.Fatal(err)
	}
	target, _ := httpload.NewTarget("POST", "grpc://localhost:1/shop.v1.Orders/"+name)
	m, err := p.findMethod(target)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func shopValues(t *testing.T) *vary.Set {
	set := vary.NewSet(1)
	if set.Define("n=random:-1000..1000") != nil || set.Define("i=counter") != nil ||
		set.ReadCSV(strings.NewReader("name,state,digits\n\"hush \"\"é\"\"\",PAID,1\n"+strings.Repeat("long", 99)+",NEW,hush\n")) != nil {
		t.Fatal("the values are not valid")
	}
	return set
}

func TestAVaryingRequestIsWhatProtojsonMakesOfItsText(t *testing.T) {
	m, values := shopMethod(t, "Place"), shopValues(t)
	members := []string{
		`"id": {{n}}`, `"who": "dear {{name}}"`, `"state": "{{state}}"`, `"key": "aGk="`, `"sizes": [1, {{n}}, 3]`, `"tags": {"{{name}}": {{i}}, "b": 2}`,
		`"lines": [{"sku": "a"}, {"sku": "{{name}}", "count": "{{i}}"}, {"count": 3}]`, `"total": {"cents": "{{n}}0"}`, `"at": "2026-01-01T00:00:00.{{i}}Z"`,
		`"extra": {"@type": "type.googleapis.com/shop.common.Money", "cents": {{i}}}`, `"notes": {"n": {{n}}, "text": "{{n}}"}`,
		`"shopId": {{i}}`, `"address": null`, `"weight": {{n}}`, `"offset": {{n}}`,
	}
	rapid.Check(t, func(t *rapid.T) {
		text := "{" + strings.Join(rapid.SliceOfDistinct(rapid.SampledFrom(members), rapid.ID).Draw(t, "members"), ", ") + "}"
		target, row, filled := httpload.Target{Body: []byte(text)}, vary.Row(rapid.IntRange(0, 1000).Draw(t, "row")), []byte(text)
		err := m.encode(&target, values, 10)
		if template, _ := values.Parse(text, vary.JSON); err == nil && template != nil {
			filled = template.Append(nil, row)
			target.Body, err = target.Fill(nil, row)
		}
		if err != nil {
			t.Fatal(err)
		}
		got, want, message := dynamicpb.NewMessage(m.input), dynamicpb.NewMessage(m.input), target.Body[httpload.GRPCPrefix:]
		if err := (protojson.UnmarshalOptions{Resolver: resolver{schema: m.schema}}).Unmarshal(filled, want); err != nil {
			t.Fatal(err)
		}
		if err := proto.Unmarshal(message, got); err != nil || !proto.Equal(got, want) || !bytes.Equal(target.Body, framed(message)) {
			t.Fatalf("%s became %v: %v", filled, got, err)
		}
	})
}

func TestABadRequestNamesItsFieldAndNoValue(t *testing.T) {
	m, values := shopMethod(t, "Place"), shopValues(t)
	for text, want := range map[string]string{
		"{\n\"id\": hush}":                      "not JSON, from line 2",
		`{} {"who": "hush"}`:                    "--targets",
		`["hush"]`:                              "not a valid shop.v1.Order",
		`{"idd": "hush"}`:                       `"idd": shop.v1.Order has id, customer,`,
		`{"lines": [{}, {"count": "hush"}]}`:    "lines.count needs a valid uint32",
		`{"lines": {"sku": "hush"}}`:            "lines is repeated",
		`{"state": "hush"}`:                     "one of NEW, PAID",
		`{"key": "hush!"}`:                      "base64",
		`{"at": "hush"}`:                        "at needs a valid google.protobuf.Timestamp",
		`{"tags": {"a": "hush"}}`:               "tags needs an object",
		`{"address": "hush", "shop_id": {{i}}}`: "both address and shop_id",
		`{"coupon": {"code": "hush"}}`:          "absent.Coupon is defined nowhere",
		`{"total": {"currency": "hush"}}`:       "required",
		`{"total": {"currency": "{{name}}"}}`:   "required",
		`{"id": 1, "id": 2}`:                    "each field once",
		`{"shop_id": {{n}}}`:                    "with the lowest values, the request's field shop_id",
		`{"id": {{digits}}}`:                    "row 2 of the CSV file",
		`{"weight": "{{digits}}"}`:              "row 2 of the CSV file",
	} {
		if err := m.encode(&httpload.Target{Body: []byte(text)}, values, 10); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hush") {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestRequestsAreReadFromLinesOrAnArray(t *testing.T) {
	for text, want := range map[string]string{
		"{\"id\": {{n}}}\n\n{}\n": `{"id": {{n}}}|{}`, `[{"a": "}"}, {}]`: `{"a": "}"}|{}`,
		"": "", "GET /": "", "{} 1": "", "{}}": "", "[{}] {}": "",
	} {
		if bodies, err := ReadRequests(strings.NewReader(text)); string(bytes.Join(bodies, []byte("|"))) != want || (err == nil) == (want == "") {
			t.Errorf("%q: %q, %v", text, bodies, err)
		}
	}
}

func TestTypesComeFromEachKindOfFile(t *testing.T) {
	file := protodesc.ToFileDescriptorProto(durationpb.File_google_protobuf_duration_proto)
	file.Package = new("copy")
	plain, _ := proto.Marshal(file)
	set, _ := proto.Marshal(&descriptorpb.FileDescriptorSet{File: []*descriptorpb.FileDescriptorProto{file}})
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	_, _ = zipper.Write(plain)
	_ = zipper.Close()
	for name, data := range map[string]string{
		"set":     string(set),
		"plain":   "\x7fELF a.proto" + string(plain) + "p\x01 and other strings",
		"zipped":  "\x7fELF\x1f\x8b\x08\x00" + zipped.String() + "more",
		"a.proto": `edition = "2023"; package copy; message Duration { int64 seconds = 1; int32 nanos = 2; }`,
	} {
		path := filepath.Join(t.TempDir(), name)
		if err := os.WriteFile(path, []byte(data), 0o600); err != nil {
			t.Fatal(err)
		}
		s, err := readFiles("", []string{path, "testdata"})
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if message, err := s.message("", "copy.Duration"); err != nil || message.Fields().Len() != 2 || s.service("shop.v1.Orders") == nil {
			t.Errorf("%s: %v", name, err)
		}
	}
	if _, err := readFiles("", []string{"request.go"}); err == nil || !strings.Contains(err.Error(), "no protobuf types") {
		t.Error(err)
	}
}

func TestWithoutTypesOnlyTheEmptyRequestCanBeSent(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Grpc-Status", "12") }))
	server.Config.Protocols = new(http.Protocols)
	server.Config.Protocols.SetUnencryptedHTTP2(true)
	server.Start()
	defer server.Close()
	target, _ := httpload.NewTarget("POST", "grpc://"+server.Listener.Addr().String()+"/shop.v1.Orders/Place")
	for body, refused := range map[string]bool{"": false, " { }\n": false, `{"id": 1}`: true} {
		target.Body = []byte(body)
		_, err := Prepare(t.Context(), httpload.Options{Targets: []httpload.Target{target}}, nil, time.Minute)
		if (err != nil) != refused || refused && !strings.Contains(err.Error(), "no reflection: give --proto") {
			t.Errorf("%q: %v", body, err)
		}
	}
}
