// Package examples has a folder for each case study. Its tests run lagwhy on
// every one, and expect the finding at the lines that are marked "// want CHECK".
package examples
