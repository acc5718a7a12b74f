cmake_minimum_required(VERSION 3.25)
project(Reelsmith VERSION 0.1.0 LANGUAGES CXX)

option(REELSMITH_STUDIO "Build reelsmith-studio, which needs Qt" ON)
option(REELSMITH_TESTS "Build the tests, which need Qt Test" ON)
option(REELSMITH_WERROR "Treat warnings in Reelsmith's own code as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# -fPIC on programs too: a precompiled header can only be shared between identical flags.
add_compile_options(-fPIC -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion
                    -Wno-missing-field-initializers $<$<BOOL:${REELSMITH_WERROR}>:-Werror>)
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>) # g++ 12 raises it falsely within std::string

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/packaging/cmake)
include(Layers)
include(LibTorch)

find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(ffmpeg REQUIRED IMPORTED_TARGET libavformat libavcodec libswscale libavutil)
pkg_check_modules(utf8proc REQUIRED IMPORTED_TARGET libutf8proc)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
pkg_check_modules(yaml REQUIRED IMPORTED_TARGET yaml-cpp)

add_subdirectory(trainer)

if(REELSMITH_STUDIO)
  find_package(Qt6 6.4 REQUIRED COMPONENTS Concurrent PrintSupport Widgets)
  find_library(qcustomplot NAMES QCustomPlotQt6 qcustomplot-qt6 REQUIRED)
  add_subdirectory(widgets)
  add_subdirectory(app)
endif()
if(REELSMITH_TESTS)
  find_package(Qt6 6.4 REQUIRED COMPONENTS Test)
  enable_testing()
  add_subdirectory(tests)
endif()
