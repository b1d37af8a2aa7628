package kernel

import "golang.org/x/sys/cpu"

//go:generate go run -C gen . -out ../vector_amd64.s -stubs ../vector_amd64.go -pkg kernel

// Go code reads useVector to choose the assembly, which reads useAVX512 to choose its width.
var (
	useVector = cpu.X86.HasAVX2 && cpu.X86.HasFMA
	useAVX512 = useVector && cpu.X86.HasAVX512F && cpu.X86.HasAVX512DQ && cpu.X86.HasAVX512VL
)
