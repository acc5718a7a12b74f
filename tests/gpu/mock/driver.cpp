// Stands in for NVIDIA's driver in the doctor's test. It is written against the real header, which so checks
// the names and constants that the doctor spells out for itself.

#include <cuda.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace {

constexpr CUdevice firstHandle = 40;  // so that an index is not taken for a handle

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): cuda.h's are not in our style

CUresult cuInit(unsigned /*flags*/) {
    return std::getenv("MOCK_DRIVER_MISMATCH") == nullptr ? CUDA_SUCCESS : CUDA_ERROR_SYSTEM_DRIVER_MISMATCH;
}

CUresult cuGetErrorString(CUresult error, const char** text) {
    *text = error == CUDA_ERROR_SYSTEM_DRIVER_MISMATCH ? "mismatch" : nullptr;
    return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int* version) {
    *version = 12040;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int* count) {
    *count = 2;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice* device, int index) {
    *device = firstHandle + index;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char* name, int length, CUdevice device) {
    std::snprintf(name, length, "Mock %d", device - firstHandle);
    return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(size_t* bytes, CUdevice device) {
    *bytes = device == firstHandle ? 80'000'000'000 : 24'000'000'000;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
    if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) *value = device == firstHandle ? 9 : 8;
    if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR) *value = device == firstHandle ? 0 : 6;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid_v2(CUuuid* uuid, CUdevice device) {
    for (int i = 0; i < 16; ++i) uuid->bytes[i] = static_cast<char>(16 * (device - firstHandle + 10) + i);
    return CUDA_SUCCESS;
}

// NVML, whose header LibTorch's packages lack. It knows the second GPU only.
extern "C" {

int nvmlInit_v2() {  // NOLINT(readability-identifier-naming)
    return 0;
}

int nvmlDeviceGetHandleByUUID(const char* uuid, void** /*handle*/) {
    return std::strcmp(uuid, "GPU-b0b1b2b3-b4b5-b6b7-b8b9-babbbcbdbebf") == 0 ? 0 : 6;
}

int nvmlDeviceGetMemoryInfo(void* /*handle*/, unsigned long long* totalFreeUsed) {
    totalFreeUsed[0] = 24'000'000'000;
    totalFreeUsed[1] = 20'000'000'000;
    totalFreeUsed[2] = 4'000'000'000;
    return 0;
}
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
