# It bears the driver's name, so that dlopen() finds it too. A program gets it by linking it, or through `run`.
add_library(null-gpu SHARED driver.cpp libraries.cpp plain_calls.cpp runtime.cpp state.cpp)
target_include_directories(null-gpu SYSTEM PRIVATE $<TARGET_PROPERTY:libtorch,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_options(null-gpu PRIVATE -fno-sanitize=all $<$<CXX_COMPILER_ID:Clang>:-Wno-reserved-identifier>)
target_link_options(null-gpu PRIVATE -fno-sanitize=all)
set_target_properties(null-gpu PROPERTIES OUTPUT_NAME cuda SOVERSION 1 UNITY_BUILD OFF
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/null-gpu)
