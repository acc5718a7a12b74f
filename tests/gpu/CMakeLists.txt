# It does not link Qt, so that it can be taken to any machine that runs the engine.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(gpu-checks ${sources})
target_link_libraries(gpu-checks PRIVATE diffusion engine jobs models CLI11::CLI11)
target_include_directories(gpu-checks PRIVATE ${PROJECT_SOURCE_DIR})
target_link_options(gpu-checks PRIVATE -Wl,--as-needed)
target_precompile_headers(gpu-checks REUSE_FROM weights)
add_dependencies(gpu-checks reelsmith)
add_test(NAME gpu COMMAND gpu-checks)
set_tests_properties(gpu PROPERTIES SKIP_RETURN_CODE 77)
add_test(NAME gpu_checks_on_cpu COMMAND gpu-checks cpu --only Parts --only "wan, LoRA")

if(NOT EXISTS ${LIBTORCH}/lib/libtorch_cuda.so)
  return()
endif()

add_library(mock-driver MODULE mock/driver.cpp)
target_include_directories(mock-driver SYSTEM PRIVATE $<TARGET_PROPERTY:libtorch,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_options(mock-driver PRIVATE -fno-sanitize=all) # an engine without sanitizers loads it too
target_link_options(mock-driver PRIVATE -fno-sanitize=all)
set_target_properties(mock-driver PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})

add_subdirectory(null)
add_dependencies(engine-tests mock-driver null-gpu)
if(TARGET studio-tests)
  add_dependencies(studio-tests null-gpu)
endif()
add_test(NAME gpu_checks_rehearsed COMMAND gpu-checks --rehearse --only Parts --only "wan, LoRA")
set_tests_properties(gpu_checks_rehearsed PROPERTIES ENVIRONMENT
                     "LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/null-gpu;LD_PRELOAD=libcuda.so.1;NULL_GPU_COUNT=2")

# The programs below link the null GPU, which so comes before the libraries that LibTorch brings.
add_library(counting STATIC counting/profile.cpp counting/step_counts.cpp)
target_include_directories(counting PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(counting PUBLIC null-gpu cli)
target_precompile_headers(counting REUSE_FROM weights)

reelsmith_tests(null-gpu-tests MAIN ../support/console_main.cpp operator_log.cpp FOLDERS engine USES counting)
add_dependencies(null-gpu-tests reelsmith)
target_compile_definitions(null-gpu-tests PRIVATE QT_NO_KEYWORDS)
reelsmith_precompile(null-gpu-tests <ATen/ATen.h> <QTest> <fmt/format.h> <nlohmann/json.hpp>)

add_executable(preset-memory presets/main.cpp presets/preset.cpp)
target_link_libraries(preset-memory PRIVATE counting testing)
target_compile_definitions(preset-memory PRIVATE QT_NO_KEYWORDS)
target_compile_options(preset-memory PRIVATE -O0)
target_precompile_headers(preset-memory REUSE_FROM null-gpu-tests)
add_dependencies(preset-memory reelsmith)
add_test(NAME gpu_presets COMMAND preset-memory --quiet)
set_tests_properties(gpu_presets gpu_recipes PROPERTIES COST 2000 TIMEOUT 2400)
# The host has little to compute, and other tests can use the second core.
set_property(TEST gpu_presets gpu_recipes gpu_steps APPEND PROPERTY ENVIRONMENT OMP_NUM_THREADS=1)
