//go:build !linux

package textin

func preferHugePages([]byte) {}
