# What `cmake --install` writes, in the components engine, studio and libtorch. Every path is relative to
# the programs, so the prefix can be moved.
option(REELSMITH_INSTALL_LIBTORCH "Install a copy of LibTorch; otherwise the engine loads it from LIBTORCH" ON)

# The programs look for these beside their own folder, in a build as in a prefix.
foreach(folder configs docs)
  reelsmith_link_folder(${PROJECT_SOURCE_DIR}/${folder} ${PROJECT_BINARY_DIR}/share/reelsmith/${folder})
endforeach()

# An installed program is linked with the RUNPATH that it keeps. CMake would otherwise make room for that with
# empty entries, which mean the working folder.
function(reelsmith_install_program target component)
  set_target_properties(${target} PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS ${target} DESTINATION bin COMPONENT ${component})
endfunction()

# So the engine is linked a second time, since the installed one looks for LibTorch elsewhere.
add_executable(reelsmith-installed trainer/cli/main/main.cpp)
target_link_libraries(reelsmith-installed PRIVATE cli)
set_target_properties(reelsmith-installed PROPERTIES OUTPUT_NAME reelsmith
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/to-install)
add_dependencies(reelsmith reelsmith-installed)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME engine)
reelsmith_install_program(reelsmith-installed engine)
install(DIRECTORY configs docs DESTINATION share/reelsmith)
install(DIRECTORY resources/models DESTINATION share/reelsmith/resources PATTERN "train-*" EXCLUDE)
install(FILES README.md CHANGELOG.md LICENSE DESTINATION share/reelsmith)
foreach(pair "man;share/man/man1/reelsmith.1" "bash;share/bash-completion/completions/reelsmith")
  list(GET pair 0 kind)
  list(GET pair 1 file)
  cmake_path(GET file PARENT_PATH folder)
  install(CODE "execute_process(COMMAND \"$<TARGET_FILE:reelsmith>\" shell-help ${kind} COMMAND_ERROR_IS_FATAL ANY
                                OUTPUT_FILE \"${PROJECT_BINARY_DIR}/${file}\")")
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
  install(FILES ${PROJECT_BINARY_DIR}/${file} DESTINATION ${folder})
endforeach()

if(REELSMITH_STUDIO)
  reelsmith_install_program(reelsmith-studio studio)
  install(DIRECTORY packaging/desktop/ DESTINATION share COMPONENT studio)
endif()

if(NOT REELSMITH_INSTALL_LIBTORCH)
  return()
endif()

# A wheel's libraries find each other by relative paths, so its layout is kept.
set(private lib/reelsmith)
set(search_path $ORIGIN/../${private}/torch/lib)
install(DIRECTORY ${LIBTORCH}/lib/ DESTINATION ${private}/torch/lib COMPONENT libtorch
        FILES_MATCHING PATTERN "*.so*" REGEX "/lib[^/]*(python|test|backend_with_compiler)[^/]*\\.so$" EXCLUDE)
file(GLOB companions RELATIVE ${LIBTORCH}/.. ${LIBTORCH}/../nvidia/*/lib)
foreach(folder ${companions})
  install(DIRECTORY ${LIBTORCH}/../${folder}/ DESTINATION ${private}/${folder} COMPONENT libtorch
          FILES_MATCHING PATTERN "*.so*")
  list(APPEND search_path $ORIGIN/../${private}/${folder})
endforeach()
set_target_properties(reelsmith-installed PROPERTIES INSTALL_RPATH "${search_path}" INSTALL_RPATH_USE_LINK_PATH OFF)

file(GLOB wheels RELATIVE ${LIBTORCH}/.. ${LIBTORCH}/../torch-*.dist-info ${LIBTORCH}/../nvidia_*.dist-info)
foreach(wheel ${wheels})
  file(GLOB_RECURSE texts ${LIBTORCH}/../${wheel}/[Ll][Ii][Cc][Ee][Nn]* ${LIBTORCH}/../${wheel}/NOTICE*)
  string(REPLACE .dist-info "" name ${wheel})
  install(FILES ${texts} DESTINATION share/reelsmith/licences/${name} COMPONENT libtorch)
endforeach()
