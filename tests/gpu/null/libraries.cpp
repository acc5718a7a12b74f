// The questions that cuBLAS, cuDNN and NCCL have to answer. Each plan has one algorithm, and no workspace.

#include <cublasLt.h>
#include <cudnn.h>
#include <nccl.h>

#include <cstring>

#include "state.h"

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): NVIDIA's
extern "C" {

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t /*handle*/, cublasLtMatmulDesc_t /*product*/,
                                              cublasLtMatrixLayout_t /*a*/, cublasLtMatrixLayout_t /*b*/,
                                              cublasLtMatrixLayout_t /*c*/, cublasLtMatrixLayout_t /*d*/,
                                              cublasLtMatmulPreference_t /*preference*/, int /*wanted*/,
                                              cublasLtMatmulHeuristicResult_t* results, int* found) {
    *results = {};
    *found = 1;
    return CUBLAS_STATUS_SUCCESS;
}

size_t cudnnGetVersion() {
    return CUDNN_VERSION;
}

size_t cudnnGetCudartVersion() {
    return CUDART_VERSION;
}

cudnnStatus_t cudnnBackendCreateDescriptor(cudnnBackendDescriptorType_t /*type*/,
                                           cudnnBackendDescriptor_t* descriptor) {
    *descriptor = reelsmith::null_gpu::newHandle();
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendGetAttribute(cudnnBackendDescriptor_t /*descriptor*/,
                                       cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type,
                                       int64_t room, int64_t* found, void* values) {
    const bool isOne = type == CUDNN_TYPE_INT32 || type == CUDNN_TYPE_INT64 ||
                       name == CUDNN_ATTR_ENGINEHEUR_RESULTS || name == CUDNN_ATTR_ENGINECFG_ENGINE;
    if (found != nullptr) *found = isOne ? 1 : 0;  // lists of notes and knobs are empty
    if (type == CUDNN_TYPE_INT32 && room > 0) *static_cast<int32_t*>(values) = 0;
    if (type == CUDNN_TYPE_INT64 && room > 0)
        *static_cast<int64_t*>(values) = name == CUDNN_ATTR_OPERATIONGRAPH_ENGINE_GLOBAL_COUNT ? 1 : 0;
    return CUDNN_STATUS_SUCCESS;
}

ncclResult_t ncclGetUniqueId(ncclUniqueId* id) {
    std::memset(id->internal, 1, sizeof id->internal);
    return ncclSuccess;
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t /*communicator*/, ncclResult_t* error) {
    *error = ncclSuccess;
    return ncclSuccess;
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
