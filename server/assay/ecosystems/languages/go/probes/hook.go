//go:build go1.23

// In a traced run, Assay adds this file to each package that has tests.
//
// `go test -cover` counts for a whole test binary. To tell its tests apart, this reads and clears
// Go's counters whenever a top-level test starts or ends. Each process gets a folder for Go's own
// coverage files and for `log`, whose lines have these fields, separated by tabs:
//
//	first line: process id, the package's folder, "child" or "main", how many counters it has, GOFLAGS
//	the others: seconds, the tests that were running, the blocks that ran
//
// Every name has a prefix, because the package's tests share this scope.
package PACKAGE

import (
	assayFlag "flag"
	assayFmt "fmt"
	assayOS "os"
	assayPath "path/filepath"
	assaySlices "slices"
	assayStrings "strings"
	assaySync "sync"
	assayTesting "testing"
	assayTime "time"
	assayUnsafe "unsafe"
)

const assayOutput, assayFolder = "OUTPUT", "FOLDER"

// The tables in the main package that `go test` generates.

//go:linkname assayTests main.tests
var assayTests []assayTesting.InternalTest

//go:linkname assayExamples main.examples
var assayExamples []assayTesting.InternalExample

//go:linkname assayFuzzTargets main.fuzzTargets
var assayFuzzTargets []assayTesting.InternalFuzzTarget

type assayCounters struct {
	first  *uint32
	length uint64
}

// runtime/coverage refuses to give the counters of a test binary until it exits.
//
//go:linkname assayAllCounters internal/coverage/cfile.getCovCounterList
func assayAllCounters() []assayCounters

type assayTracer struct {
	assaySync.Mutex
	folder  string
	log     *assayOS.File
	since   assayTime.Time
	running []string
	// Paused parallel tests go on only after the last test has started.
	resumed bool
	cleared []*uint32
}

var assayOwnTracer assayTracer

func init() {
	own, err := assayOS.MkdirTemp(assayOutput, "process-")
	if err != nil {
		return
	}
	log, err := assayOS.Create(assayPath.Join(own, "log"))
	if err != nil {
		return
	}
	var size uint64
	for _, counters := range assayAllCounters() {
		size += counters.length
	}
	assayFmt.Fprintf(log, "%d\t%s\t%s\t%d\t%s\n",
		assayOS.Getpid(), assayFolder, assayRedirect(own, size), size, assayOS.Getenv("GOFLAGS"))
	tracer := &assayOwnTracer
	tracer.folder, tracer.log = own, log
	for i, test := range assayTests {
		assayTests[i].F = func(t *assayTesting.T) { t.Cleanup(tracer.start(test.Name)); test.F(t) }
	}
	for i, fuzz := range assayFuzzTargets {
		assayFuzzTargets[i].Fn = func(f *assayTesting.F) { f.Cleanup(tracer.start(fuzz.Name)); fuzz.Fn(f) }
	}
	for i, example := range assayExamples {
		assayExamples[i].F = func() { defer tracer.start(example.Name)(); example.F() }
	}
}

// assayRedirect has Go write its coverage files to own, and says whether `go test` started this process.
func assayRedirect(own string, size uint64) string {
	assayOS.Setenv("GOCOVERDIR", own)
	report := own
	if size == 0 {
		// With no counters, its report would look like that of a program that a test has killed.
		report = assayPath.Join(assayOutput, "packages")
	}
	assayTesting.Init()
	assayFlag.Set("test.gocoverdir", report)
	for i, argument := range assayOS.Args {
		if given, found := assayStrings.CutPrefix(argument, "-test.gocoverdir="); found {
			assayOS.Args[i] = "-test.gocoverdir=" + report
			assayKeepUnlinked(given, own)
			return "main"
		}
	}
	return "child"
}

// assayKeepUnlinked copies the descriptions of all covered packages, even those that no test imports.
func assayKeepUnlinked(given, own string) {
	list, _ := assayOS.ReadFile(assayPath.Join(given, "metafiles.txt"))
	assayOS.WriteFile(assayPath.Join(own, "packages.json"), list, 0o600)
	for _, file := range assayStrings.Split(string(list), `"`) {
		name := assayPath.Base(file)
		kept := assayPath.Join(assayOutput, "packages", name)
		if _, err := assayOS.Stat(kept); err != nil && assayStrings.HasPrefix(name, "covmeta.") {
			data, _ := assayOS.ReadFile(file)
			assayOS.WriteFile(assayPath.Join(own, "copy"), data, 0o600)
			assayOS.Rename(assayPath.Join(own, "copy"), kept)
		}
	}
}

// Go reports before a TestMain's teardown. So that is made to call assayMain first, and to exit
// through assayExit. The file `teardown` then lists the blocks, and `in-main` says that it does not.
func assayMain() func() {
	assayOS.WriteFile(assayPath.Join(assayOwnTracer.folder, "in-main"), nil, 0o600)
	return func() { assayExit(func(int) {})(0) }
}

func assayExit(exit func(int)) func(int) {
	return func(code int) {
		tracer := &assayOwnTracer
		tracer.Lock()
		assayOS.WriteFile(assayPath.Join(tracer.folder, "teardown"), tracer.take(true), 0o600)
		assayOS.Remove(assayPath.Join(tracer.folder, "in-main"))
		tracer.putBack()
		tracer.Unlock()
		exit(code)
	}
}

// start notes that a test begins, and returns what to call when it has ended.
func (tracer *assayTracer) start(name string) func() {
	tracer.Lock()
	defer tracer.Unlock()
	// Between tests, the counters hold what was put back.
	tracer.write(tracer.take(len(tracer.running) > 0 || tracer.since.IsZero()))
	tracer.running = append(tracer.running, name)
	return func() {
		tracer.Lock()
		defer tracer.Unlock()
		at := assaySlices.Index(tracer.running, name)
		tracer.resumed = tracer.resumed || at < len(tracer.running)-1
		tracer.write(tracer.take(true))
		tracer.running = assaySlices.Delete(tracer.running, at, at+1)
		if len(tracer.running) == 0 {
			tracer.putBack()
		}
	}
}

func (tracer *assayTracer) write(blocks []byte) {
	tests, seconds := tracer.running, 0.0
	if len(tests) > 0 {
		seconds = assayTime.Since(tracer.since).Seconds()
		if !tracer.resumed {
			tests = tests[len(tests)-1:]
		}
	}
	assayFmt.Fprintf(tracer.log, "%f\t%s\t%s\n", seconds, assayStrings.Join(tests, " "), blocks)
	tracer.since = assayTime.Now()
}

// take clears the counters that are set. With list, it returns them as "package,function,block,block ...".
//
// A function that has run has three words before its counters: their number, its package's number
// from 1, and its own number.
//
//go:norace
func (tracer *assayTracer) take(list bool) (blocks []byte) {
	for _, counters := range assayAllCounters() {
		words := assayUnsafe.Slice(counters.first, counters.length)
		for at := 0; at < len(words); at++ {
			end := at + 3 + int(words[at])
			if words[at] == 0 || end < at || end > len(words) {
				continue
			}
			named := false
			for i := at + 3; i < end; i++ {
				if words[i] == 0 {
					continue
				}
				words[i], tracer.cleared = 0, append(tracer.cleared, &words[i])
				if list && !named {
					blocks, named = assayFmt.Appendf(blocks, " %d,%d", words[at+1]-1, words[at+2]), true
				}
				if list {
					blocks = assayFmt.Appendf(blocks, ",%d", i-at-3)
				}
			}
			at = end - 1
		}
	}
	return blocks
}

// putBack keeps the project's own coverage figures right.
//
//go:norace
func (tracer *assayTracer) putBack() {
	for _, counter := range tracer.cleared {
		*counter = 1
	}
	tracer.cleared, tracer.resumed = tracer.cleared[:0], false
}
