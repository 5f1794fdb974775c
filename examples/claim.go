// SPDX-License-Identifier: GPL-2.0

// Prints the URLs of its input that nobody has claimed. Many goroutines claim, on one descriptor.
package main

import (
	"bufio"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"sync"
	"sync/atomic"
)

func main() {
	seen, err := os.OpenFile("/dev/bloom-urls", os.O_WRONLY, 0)
	if err != nil {
		log.Fatal(err)
	}
	var tasks sync.WaitGroup
	var failed atomic.Bool
	lines := bufio.NewScanner(os.Stdin)
	for lines.Scan() {
		tasks.Add(1)
		go func(url string) {
			defer tasks.Done()
			if _, err := seen.WriteString("!" + url + "\n"); err == nil {
				fmt.Println(url)
			} else if !errors.Is(err, fs.ErrExist) {
				log.Print(err)
				failed.Store(true)
			}
		}(lines.Text())
	}
	tasks.Wait()
	if err := lines.Err(); err != nil {
		log.Fatal(err)
	}
	if failed.Load() {
		os.Exit(2)
	}
}
