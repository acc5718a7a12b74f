set(REELSMITH_PYTHON python3 CACHE STRING "The Python that has the packages in packaging/requirements/tests.txt")
set(fixtures ${PROJECT_BINARY_DIR}/fixtures)

reelsmith_layer(testing FOLDERS support SOURCES support/testing.cpp USES catalog Qt6::Test)
target_compile_definitions(testing PRIVATE REELSMITH_SOURCE="${PROJECT_SOURCE_DIR}")
target_compile_definitions(testing PUBLIC REELSMITH_PYTHON="${REELSMITH_PYTHON}")

# Links the tst_NAME.cpp files of FOLDERS into one program, and makes each a CTest test called NAME.
function(reelsmith_tests program)
  cmake_parse_arguments(arg "" "" "MAIN;FOLDERS;USES" ${ARGN})
  list(TRANSFORM arg_FOLDERS APPEND /tst_*.cpp)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${arg_FOLDERS})
  add_executable(${program} ${arg_MAIN} ${sources})
  reelsmith_moc_alone(${program} ${sources})
  target_link_libraries(${program} PRIVATE testing ${arg_USES})
  if(REELSMITH_SANITIZE STREQUAL thread)
    target_sources(${program} PRIVATE sanitizers/forking_clone.cpp)
    set_source_files_properties(sanitizers/forking_clone.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  endif()
  target_compile_options(${program} PRIVATE -O0) # the time goes into the code under test
  foreach(source ${sources})
    string(REGEX REPLACE ".*/tst_(.*)\\.cpp" "\\1" name ${source})
    add_test(NAME ${name} COMMAND ${program} ${name})
    set_tests_properties(${name} PROPERTIES LABELS ${program} TIMEOUT 900
                         ENVIRONMENT QTEST_FUNCTION_TIMEOUT=900000)
    if(name MATCHES "_oracle$")
      set_tests_properties(${name} PROPERTIES FIXTURES_REQUIRED oracle)
    endif()
  endforeach()
endfunction()

add_test(NAME oracle_fixtures
         COMMAND ${REELSMITH_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/oracle/make_fixtures.py ${fixtures})
set_tests_properties(oracle_fixtures PROPERTIES FIXTURES_SETUP oracle)

# The layers below LibTorch have a program of their own, which builds and starts in a fraction of the time.
set(core_layers base config dataset formats gif hub media run)
list(TRANSFORM core_layers PREPEND trainer/ OUTPUT_VARIABLE core_folders)
reelsmith_tests(core-tests MAIN support/console_main.cpp FOLDERS ${core_folders} USES ${core_layers} PkgConfig::lmdb
                PkgConfig::zlib)
reelsmith_precompile(core-tests <QTest> <fmt/format.h> <nlohmann/json.hpp>)
add_subdirectory(trainer/media/decode/nvdec)

file(GLOB engine_folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} trainer/*)
list(REMOVE_ITEM engine_folders ${core_folders})
# Our CUDA kernels, compiled for the CPU. They read words as CUDA allows, and are too slow unoptimised.
add_library(emulated-gpu STATIC support/emulated_gpu.cpp)
target_include_directories(emulated-gpu PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(emulated-gpu PUBLIC ops)
target_compile_options(emulated-gpu PRIVATE -fno-strict-aliasing -Wno-unknown-pragmas $<$<CXX_COMPILER_ID:Clang>:-Wno-pass-failed>)

reelsmith_tests(engine-tests MAIN support/console_main.cpp FOLDERS ${engine_folders} USES cli emulated-gpu PkgConfig::lmdb)
add_dependencies(engine-tests reelsmith)
target_compile_definitions(engine-tests PRIVATE REELSMITH_FIXTURES="${fixtures}"
                           QT_NO_KEYWORDS) # LibTorch has members called `slots`
target_compile_definitions(engine-tests PRIVATE REELSMITH_CMAKE="${CMAKE_COMMAND}" REELSMITH_LIBTORCH="${LIBTORCH}")
reelsmith_precompile(engine-tests <ATen/ATen.h> <QTest> <fmt/format.h> <nlohmann/json.hpp>)

if(REELSMITH_STUDIO)
  reelsmith_tests(studio-tests MAIN support/gui_main.cpp FOLDERS widgets app USES app ${qcustomplot} PkgConfig::lmdb)
  if(NOT REELSMITH_SANITIZE STREQUAL thread) # which takes the ordinary build's
    add_dependencies(studio-tests reelsmith)
  endif()
  reelsmith_precompile(studio-tests <QtWidgets> <QTest> <fmt/format.h> <nlohmann/json.hpp>)
endif()

# The longest start first, so that none is left to run alone at the end.
set_tests_properties(oracle_fixtures ranks rank_faults slurm_jobs every_recipe PROPERTIES COST 1000)
set_tests_properties(ranks PROPERTIES TIMEOUT 1800)

add_subdirectory(bench)
add_subdirectory(gpu)
