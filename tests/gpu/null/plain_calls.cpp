// The calls whose arguments do not matter. Success is 0 in all of NVIDIA's interfaces. This file includes
// none of their headers, so one definition serves each version of a function.

#include "state.h"

/// Has nothing to do.
#define SUCCEEDS(name)      \
    extern "C" int name() { \
        return 0;           \
    }

/// Gives a handle through its first argument.
#define CREATES(name)                               \
    extern "C" int name(void** handle) {            \
        *handle = reelsmith::null_gpu::newHandle(); \
        return 0;                                   \
    }

/// Would run one kernel, or a few.
#define LAUNCHES(name)                      \
    extern "C" int name() {                 \
        reelsmith::null_gpu::countLaunch(); \
        return 0;                           \
    }

/// Says that a stream is not being captured into a graph.
#define IS_NOT_CAPTURING(name)                           \
    extern "C" int name(void* /*stream*/, int* status) { \
        *status = 0;                                     \
        return 0;                                        \
    }

// NOLINTBEGIN(readability-identifier-naming): NVIDIA's

// The runtime
CREATES(__cudaGetKernel)
CREATES(cudaEventCreate)
CREATES(cudaEventCreateWithFlags)
CREATES(cudaStreamCreateWithPriority)
IS_NOT_CAPTURING(cudaStreamGetCaptureInfo)
IS_NOT_CAPTURING(cudaStreamGetCaptureInfo_v2)
IS_NOT_CAPTURING(cudaStreamIsCapturing)
LAUNCHES(cudaMemsetAsync)
SUCCEEDS(__cudaRegisterFatBinaryEnd)
SUCCEEDS(__cudaRegisterFunction)
SUCCEEDS(__cudaRegisterVar)
SUCCEEDS(__cudaUnregisterFatBinary)
SUCCEEDS(cudaEventDestroy)
SUCCEEDS(cudaEventQuery)
SUCCEEDS(cudaEventRecord)
SUCCEEDS(cudaEventRecordWithFlags)
SUCCEEDS(cudaFuncSetAttribute)
SUCCEEDS(cudaStreamDestroy)
SUCCEEDS(cudaStreamQuery)
SUCCEEDS(cudaStreamWaitEvent)
SUCCEEDS(cudaThreadExchangeStreamCaptureMode)

// The driver
CREATES(cuCtxGetCurrent)
CREATES(cuDevicePrimaryCtxRetain)
CREATES(cuModuleGetFunction)
CREATES(cuModuleLoad)
CREATES(cuModuleLoadData)
LAUNCHES(cuLaunchKernelEx)
SUCCEEDS(cuCtxGetLimit)
SUCCEEDS(cuCtxSetCurrent)
SUCCEEDS(cuCtxSetLimit)
SUCCEEDS(cuFuncSetAttribute)
SUCCEEDS(cuFuncSetCacheConfig)
SUCCEEDS(cuInit)
SUCCEEDS(cuMemMap)
SUCCEEDS(cuMemSetAccess)
SUCCEEDS(cuMemUnmap)
SUCCEEDS(cuModuleUnload)
SUCCEEDS(cuOccupancyMaxActiveClusters)
SUCCEEDS(cuTensorMapEncodeTiled)

// cuBLAS
CREATES(cublasCreate_v2)
CREATES(cublasLtMatmulDescCreate)
CREATES(cublasLtMatmulPreferenceCreate)
CREATES(cublasLtMatrixLayoutCreate)
LAUNCHES(cublasGemmEx)
LAUNCHES(cublasGemmStridedBatchedEx)
LAUNCHES(cublasLtMatmul)
LAUNCHES(cublasSgemmEx)
LAUNCHES(cublasSgemmStridedBatched)
LAUNCHES(cublasSgemm_v2)
LAUNCHES(cublasSgemv_v2)
SUCCEEDS(cublasDestroy_v2)
SUCCEEDS(cublasGetMathMode)
SUCCEEDS(cublasLtMatmulDescDestroy)
SUCCEEDS(cublasLtMatmulDescSetAttribute)
SUCCEEDS(cublasLtMatmulPreferenceDestroy)
SUCCEEDS(cublasLtMatmulPreferenceSetAttribute)
SUCCEEDS(cublasLtMatrixLayoutDestroy)
SUCCEEDS(cublasLtMatrixLayoutSetAttribute)
SUCCEEDS(cublasSetMathMode)
SUCCEEDS(cublasSetStream_v2)
SUCCEEDS(cublasSetWorkspace_v2)

// cuDNN
CREATES(cudnnCreate)
LAUNCHES(cudnnBackendExecute)
SUCCEEDS(cudnnBackendDestroyDescriptor)
SUCCEEDS(cudnnBackendFinalize)
SUCCEEDS(cudnnBackendSetAttribute)
SUCCEEDS(cudnnGetStream)
SUCCEEDS(cudnnSetStream)

// NCCL
CREATES(ncclCommInitRank)
CREATES(ncclCommInitRankConfig)
LAUNCHES(ncclAllGather)
LAUNCHES(ncclAllReduce)
LAUNCHES(ncclBroadcast)
LAUNCHES(ncclReduceScatter)
SUCCEEDS(ncclCommAbort)
SUCCEEDS(ncclCommDestroy)
SUCCEEDS(ncclCommFinalize)
SUCCEEDS(ncclGroupEnd)
SUCCEEDS(ncclGroupStart)

// NOLINTEND(readability-identifier-naming)
