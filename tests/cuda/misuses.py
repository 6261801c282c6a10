"""Uses the stand-in rightly or wrongly, for test_stand_in.py:  misuses.py LIBRARY CASE..."""

import ctypes as c
import os
import struct
import sys
import threading

SOURCE = b"""
#define KERNEL(name) extern "C" __global__ void __launch_bounds__(64) name(int *a, int n)
#define I (blockIdx.x * blockDim.x + threadIdx.x)
KERNEL(reverse) {
    __shared__ int s[64];
    s[threadIdx.x] = a[I];
    int any = __syncthreads_or(threadIdx.x == n);
    a[I] = s[63 - threadIdx.x] + any;
}
KERNEL(no_barrier) { __shared__ int s[64]; s[threadIdx.x] = 1; a[I] = s[63 - threadIdx.x]; }
KERNEL(no_second_barrier) {
    __shared__ int s[64];
    s[threadIdx.x] = 1;
    __syncthreads();
    a[I] = s[0];
    if (threadIdx.x == n) s[0] = 2;
}
KERNEL(stale_shared) {
    __shared__ int s[64];
    if (blockIdx.x) s[threadIdx.x] = 1;
    a[I] = s[threadIdx.x];
}
KERNEL(half_barrier) { if (threadIdx.x < 32) __syncthreads(); }
KERNEL(across_blocks) { a[threadIdx.x] += 1; }
KERNEL(at_offset) { a[I + n] += 1; }
KERNEL(misaligned) { a[I] = ((int2 *)(a + 1))->x; }
KERNEL(wide_shift) { a[I] = 1u << n; }
KERNEL(overflow) { a[I] = n * n; }
KERNEL(wide_float) { a[I] = (int)(1e10f * n); }
"""
BYTES = 128 * 4
cuda = c.CDLL(sys.argv[1])


def make(call, *arguments):
    made = c.c_void_p()
    assert call(c.byref(made), *arguments) == 0
    return made


def compile_image(source):
    program = make(cuda.nvrtcCreateProgram, source, b"a.cu", 0, None, None)
    if cuda.nvrtcCompileProgram(program, 2, (c.c_char_p * 2)(b"-arch=sm_90", b"--fmad=false")):
        return None
    size = c.c_size_t()
    cuda.nvrtcGetCUBINSize(program, c.byref(size))
    image = c.create_string_buffer(size.value)
    cuda.nvrtcGetCUBIN(program, image)
    return image


def launch(name, n=0, array=None, threads=64):
    kernel = make(cuda.cuModuleGetFunction, module, name.encode())
    values = [array or numbers, c.c_int(n)]
    pointers = (c.c_void_p * 2)(*map(c.addressof, values))
    cuda.cuLaunchKernel(kernel, 2, 1, 1, threads, 1, 1, 0, stream, pointers, None)


def allocate():
    return make(cuda.cuMemAllocAsync, c.c_size_t(BYTES), stream)


def download():
    cuda.cuMemcpyDtoHAsync_v2(host, numbers, c.c_size_t(BYTES), stream)


def show(waits):
    launch("reverse", 5)
    download()
    if waits:
        cuda.cuStreamSynchronize(stream)
    print(*struct.unpack("128i", host)[::63], file=sys.stderr)


def free():
    cuda.cuMemFreeAsync(numbers, stream)


def on_another_thread(work):
    thread = threading.Thread(target=work)
    thread.start()
    thread.join()


def multiply(lda):
    handle = make(cuda.cublasCreate_v2)
    cuda.cublasSetStream_v2(handle, stream)
    one, zero, stride = c.byref(c.c_float(1)), c.byref(c.c_float(0)), c.c_longlong(0)
    a, b, out = (numbers, 0, lda, stride), (numbers, 0, 2, stride), (allocate(), 0, 4, stride)
    cuda.cublasGemmStridedBatchedEx(handle, 0, 0, 4, 3, 2, one, *a, *b, zero, *out, 1, 68, -1)


cuda.cuInit(0)
cuda.cuCtxSetCurrent(make(cuda.cuDevicePrimaryCtxRetain, 0))
stream = make(cuda.cuStreamCreate, 1)
module = make(cuda.cuModuleLoadData, compile_image(SOURCE))
numbers = allocate()
host = c.create_string_buffer(struct.pack("128i", *range(128)), BYTES)
cuda.cuMemcpyHtoDAsync_v2(numbers, host, c.c_size_t(BYTES), stream)

for case in sys.argv[2:]:
    if os.fork() == 0:
        eval(case)
        os._exit(cuda.cuStreamSynchronize(stream))
    print(f"[status {os.waitstatus_to_exitcode(os.wait()[1])}]", file=sys.stderr, flush=True)
