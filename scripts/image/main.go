// Image writes an OCI image of lagwhy to standard output as a tar archive, with no daemon.
// The same programs give the same bytes.
//
//	image VERSION ARCH=PROGRAM...
package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"strings"

	"golang.org/x/crypto/x509roots/fallback/bundle"
)

const program = "/usr/local/bin/lagwhy"

type object = map[string]any

// A file is a folder if its name ends in a slash.
type file struct {
	name string
	mode int64
	data []byte
}

func main() {
	log.SetFlags(0)
	if len(os.Args) < 3 {
		log.Fatal("usage: image VERSION ARCH=PROGRAM...")
	}
	if err := write(os.Stdout, os.Args[1], os.Args[2:]); err != nil {
		log.Fatal("image: ", err)
	}
}

func write(w io.Writer, version string, builds []string) error {
	var l layout
	var manifests []object
	for _, build := range builds {
		arch, path, _ := strings.Cut(build, "=")
		binary, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		manifest, err := l.addImage(version, arch, binary)
		if err != nil {
			return err
		}
		manifests = append(manifests, manifest)
	}
	const indexType = "application/vnd.oci.image.index.v1+json"
	tag := strings.ReplaceAll(version, "+", "_")
	all := l.add(indexType, encode(object{"schemaVersion": 2, "mediaType": indexType, "manifests": manifests}))
	// containerd names an imported image by the second.
	all["annotations"] = object{"org.opencontainers.image.ref.name": tag, "io.containerd.image.name": "docker.io/library/lagwhy:" + tag}
	return writeTar(w, append([]file{
		{"oci-layout", 0o644, encode(object{"imageLayoutVersion": "1.0.0"})},
		{"index.json", 0o644, encode(object{"schemaVersion": 2, "mediaType": indexType, "manifests": []object{all}})},
		{"blobs/", 0o755, nil}, {"blobs/sha256/", 0o755, nil},
	}, l.blobs...))
}

// A layout gathers an image's blobs.
type layout struct{ blobs []file }

// add returns the blob's descriptor.
func (l *layout) add(mediaType string, data []byte) object {
	sum := digest(data)
	l.blobs = append(l.blobs, file{"blobs/" + strings.Replace(sum, ":", "/", 1), 0o644, data})
	return object{"mediaType": mediaType, "digest": sum, "size": len(data)}
}

// addImage returns the descriptor of one platform's manifest. The image names no
// user, since inspect needs root under kubectl debug. The load's Job chooses its own.
func (l *layout) addImage(version, arch string, binary []byte) (object, error) {
	var layer, packed bytes.Buffer
	err := writeTar(&layer, []file{
		{"etc/", 0o755, nil}, {"etc/ssl/", 0o755, nil}, {"etc/ssl/certs/", 0o755, nil},
		{"etc/ssl/certs/ca-certificates.crt", 0o644, authorities()},
		{"tmp/", 0o1777, nil},
		{"usr/", 0o755, nil}, {"usr/local/", 0o755, nil}, {"usr/local/bin/", 0o755, nil},
		{program[1:], 0o755, binary},
	})
	zip := gzip.NewWriter(&packed)
	_, zipErr := zip.Write(layer.Bytes())
	if err = errors.Join(err, zipErr, zip.Close()); err != nil {
		return nil, err
	}
	config := l.add("application/vnd.oci.image.config.v1+json", encode(object{
		"os": "linux", "architecture": arch,
		"rootfs": object{"type": "layers", "diff_ids": []string{digest(layer.Bytes())}},
		"config": object{
			"Entrypoint": []string{program}, "Env": []string{"PATH=/usr/local/bin"}, "WorkingDir": "/tmp",
			"Labels": object{"org.opencontainers.image.title": "lagwhy", "org.opencontainers.image.version": version},
		},
	}))
	const manifestType = "application/vnd.oci.image.manifest.v1+json"
	layers := []object{l.add("application/vnd.oci.image.layer.v1.tar+gzip", packed.Bytes())}
	manifest := l.add(manifestType, encode(object{"schemaVersion": 2, "mediaType": manifestType, "config": config, "layers": layers}))
	manifest["platform"] = object{"os": "linux", "architecture": arch}
	return manifest, nil
}

// authorities returns Mozilla's, and not this machine's, which may include private ones.
func authorities() (text []byte) {
	for root := range bundle.Roots() {
		if root.Constraint == nil { // a file of certificates cannot say that one is trusted only until a date
			text = append(text, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return text
}

func writeTar(w io.Writer, files []file) error {
	archive := tar.NewWriter(w)
	for _, f := range files {
		if err := archive.WriteHeader(&tar.Header{Name: f.name, Mode: f.mode, Size: int64(len(f.data))}); err != nil {
			return err
		}
		if _, err := archive.Write(f.data); err != nil {
			return err
		}
	}
	return archive.Close()
}

func digest(data []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(data)) }

func encode(o object) []byte {
	data, err := json.Marshal(o)
	if err != nil {
		panic(err) // it holds only strings and numbers
	}
	return data
}
