// CUDA's driver: what `doctor` asks, expandable segments, and kernels that are compiled at run time, by us or
// by Triton for the benchmark's compiled peer.

#include <cuda.h>
#include <cuda_runtime_api.h>
#include <sys/mman.h>

#include <cstdio>
#include <numeric>

#include "state.h"

using namespace reelsmith::null_gpu;

namespace {

constexpr size_t pageBytes = size_t{2} << 20U;

template <typename T, typename Value>
CUresult reply(T* result, Value value) {
    *result = static_cast<T>(value);
    return CUDA_SUCCESS;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name, performance-no-int-to-ptr): NVIDIA's
extern "C" {

CUresult cuDriverGetVersion(int* version) {
    return reply(version, CUDA_VERSION);
}

CUresult cuGetErrorString(CUresult /*error*/, const char** text) {
    return reply(text, "the null GPU cannot do this");
}

/// NVIDIA's own runtime asks this first. So a call that reaches it, for want of one of ours, fails.
CUresult cuGetExportTable(const void** table, const CUuuid* /*name*/) {
    *table = nullptr;
    return CUDA_ERROR_NOT_FOUND;
}

CUresult cuDeviceGetCount(int* devices) {
    return reply(devices, cards().count);
}

CUresult cuDeviceGet(CUdevice* device, int index) {
    return reply(device, index);
}

CUresult cuDeviceGetName(char* name, int length, CUdevice /*device*/) {
    std::snprintf(name, length, "%s", cardName);
    return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(size_t* bytes, CUdevice /*device*/) {
    return reply(bytes, cards().totalBytes);
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
    if (attribute == CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED ||
        attribute == CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED)
        return reply(value, 1);
    return static_cast<CUresult>(  // the two interfaces number their attributes alike
        cudaDeviceGetAttribute(value, static_cast<cudaDeviceAttr>(attribute), device));
}

CUresult cuDeviceGetUuid_v2(CUuuid* uuid, CUdevice device) {
    std::iota(std::begin(uuid->bytes), std::end(uuid->bytes), static_cast<char>(0xa0 + 0x10 * device));
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxGetState(CUdevice /*device*/, unsigned* flags, int* isActive) {
    *flags = 0;
    return reply(isActive, 1);
}

CUresult cuMemGetAllocationGranularity(size_t* bytes, const CUmemAllocationProp* /*properties*/,
                                       CUmemAllocationGranularity_flags /*kind*/) {
    return reply(bytes, pageBytes);
}

CUresult cuMemAddressReserve(CUdeviceptr* start, size_t bytes, size_t /*alignment*/, CUdeviceptr /*wanted*/,
                             unsigned long long /*flags*/) {
    *start = reinterpret_cast<CUdeviceptr>(reserveAddresses(bytes));
    return *start == 0 ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_SUCCESS;
}

CUresult cuMemAddressFree(CUdeviceptr start, size_t bytes) {
    return ::munmap(reinterpret_cast<void*>(start), bytes) == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemCreate(CUmemGenericAllocationHandle* handle, size_t bytes,
                     const CUmemAllocationProp* properties, unsigned long long /*flags*/) {
    *handle = reinterpret_cast<CUmemGenericAllocationHandle>(allocate(properties->location.id, bytes));
    return *handle == 0 ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_SUCCESS;
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle) {
    release(reinterpret_cast<void*>(handle));
    return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice* device) {
    return reply(device, currentDevice());
}

/// Triton asks only for the address on the device.
CUresult cuPointerGetAttribute(void* value, CUpointer_attribute attribute, CUdeviceptr address) {
    if (attribute != CU_POINTER_ATTRIBUTE_DEVICE_POINTER) return CUDA_ERROR_NOT_SUPPORTED;
    return reply(static_cast<CUdeviceptr*>(value), address);
}

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction kernel) {
    cudaFuncAttributes all;
    cudaFuncGetAttributes(&all, kernel);
    if (attribute == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK) return reply(value, all.maxThreadsPerBlock);
    return reply(value, attribute == CU_FUNC_ATTRIBUTE_NUM_REGS ? all.numRegs : 0);
}

CUresult cuLaunchKernel(CUfunction kernel, unsigned gridX, unsigned gridY, unsigned gridZ, unsigned blockX,
                        unsigned blockY, unsigned blockZ, unsigned sharedBytes, CUstream stream,
                        void** arguments, void** /*extra*/) {
    cudaLaunchKernel(kernel, {gridX, gridY, gridZ}, {blockX, blockY, blockZ}, arguments, sharedBytes, stream);
    return cudaGetLastError() == cudaSuccess ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name, performance-no-int-to-ptr)
