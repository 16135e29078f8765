package spec

// The two usual names of a GPU.
const (
	GPU       = "gpu"
	NvidiaGPU = "nvidia.com/gpu"
)
