# A library with the name of one of the driver's, which dlopen() finds once a test has loaded it. FFmpeg looks
# up more functions than it calls; those that follow the name are there, and fail.
function(mock_driver_library name)
  add_library(mock-${name} SHARED mock_${name}.cpp)
  list(TRANSFORM ARGN REPLACE ".+" "LINKER:--defsym=\\0=mockRefusal" OUTPUT_VARIABLE aliases)
  target_link_options(mock-${name} PRIVATE ${aliases})
  set_target_properties(mock-${name} PROPERTIES OUTPUT_NAME ${name} SOVERSION 1
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/mock-nvdec)
  add_dependencies(core-tests mock-${name})
endfunction()

mock_driver_library(cuda
  cuArray3DCreate_v2 cuArrayCreate_v2 cuArrayDestroy cuCtxCreate_v2 cuCtxDestroy_v2 cuCtxGetCurrent cuCtxGetDevice
  cuCtxSetLimit cuDeviceComputeCapability cuDeviceGetCount cuDeviceGetName cuDevicePrimaryCtxGetState
  cuDevicePrimaryCtxRelease cuDevicePrimaryCtxReset cuDevicePrimaryCtxSetFlags cuDriverGetVersion cuEventCreate
  cuEventDestroy_v2 cuEventQuery cuEventRecord cuEventSynchronize cuGLGetDevices_v2 cuGraphicsGLRegisterImage
  cuGraphicsMapResources cuGraphicsResourceGetMappedPointer_v2 cuGraphicsSubResourceGetMappedArray
  cuGraphicsUnmapResources cuGraphicsUnregisterResource cuLaunchKernel cuLinkAddData cuLinkComplete cuLinkCreate
  cuLinkDestroy cuMemAllocManaged cuMemAllocPitch_v2 cuMemAlloc_v2 cuMemFree_v2 cuMemcpy cuMemcpy2D_v2 cuMemcpyAsync
  cuMemcpyDtoDAsync_v2 cuMemcpyDtoD_v2 cuMemcpyDtoHAsync_v2 cuMemcpyDtoH_v2 cuMemcpyHtoDAsync_v2 cuMemcpyHtoD_v2
  cuMemsetD8Async cuModuleGetFunction cuModuleGetGlobal cuModuleLoadData cuModuleUnload cuStreamAddCallback
  cuStreamQuery cuStreamWaitEvent cuTexObjectCreate cuTexObjectDestroy)

mock_driver_library(nvcuvid
  cuvidCreateVideoParser cuvidCreateVideoSource cuvidCreateVideoSourceW cuvidCtxLock cuvidCtxLockCreate
  cuvidCtxLockDestroy cuvidCtxUnlock cuvidDestroyVideoParser cuvidDestroyVideoSource cuvidGetDecodeStatus
  cuvidGetSourceAudioFormat cuvidGetSourceVideoFormat cuvidGetVideoSourceState cuvidParseVideoData
  cuvidReconfigureDecoder cuvidSetVideoSourceState)
target_include_directories(mock-nvcuvid PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(mock-nvcuvid PRIVATE PkgConfig::ffmpeg)
