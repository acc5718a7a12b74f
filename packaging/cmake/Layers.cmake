# reelsmith_layer(NAME [FOLDERS dir...] [SOURCES file...] [USES target...] [PRIVATE target...])
#
# A static library for the folder NAME, or FOLDERS, with their subfolders. Its include path holds links to those
# folders alone, so including a header of a layer that is not among USES fails to compile.
function(reelsmith_layer name)
  cmake_parse_arguments(arg "" "" "FOLDERS;SOURCES;USES;PRIVATE" ${ARGN})
  if(NOT arg_FOLDERS)
    set(arg_FOLDERS ${name})
  endif()
  set(root ${PROJECT_BINARY_DIR}/include/${name})
  foreach(folder ${arg_FOLDERS})
    cmake_path(ABSOLUTE_PATH folder NORMALIZE)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE relative)
    string(REGEX REPLACE "/$" "" relative ${relative})
    reelsmith_link_folder(${folder} ${root}/${relative})
    if(NOT arg_SOURCES)
      file(GLOB_RECURSE found CONFIGURE_DEPENDS ${folder}/*.cpp ${folder}/*.h)
      list(APPEND all_found ${found})
    endif()
  endforeach()
  add_library(${name} STATIC ${arg_SOURCES} ${all_found})
  target_include_directories(${name} PUBLIC ${root})
  target_link_libraries(${name} PUBLIC ${arg_USES} PRIVATE ${arg_PRIVATE})
endfunction()

function(reelsmith_link_folder folder link)
  cmake_path(GET link PARENT_PATH parent)
  file(MAKE_DIRECTORY ${parent})
  file(CREATE_LINK ${folder} ${link} SYMBOLIC)
endfunction()

# Lets TARGET compile HEADERS once, for itself and for targets that reuse them.
function(reelsmith_precompile target)
  target_precompile_headers(${target} PRIVATE ${ARGN})
  if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
    # Without a time stamp the result is the same each time, which lets ccache keep it.
    target_compile_options(${target} PRIVATE "SHELL:-Xclang -fno-pch-timestamp")
  endif()
endfunction()

# Gives TARGET the header NAME.h, in which the constant NAME is the text of the files that follow, joined.
function(reelsmith_embed target name)
  set(text "")
  foreach(file ${ARGN})
    file(READ ${file} part)
    string(APPEND text "${part}")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  endforeach()
  string(REPLACE "#pragma once" "" text "${text}")
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/include/${target}/${name}.h @ONLY
       CONTENT "#pragma once\ninline constexpr const char* @name@ = R\"embedded(@text@)embedded\";\n")
endfunction()

# Runs moc for TARGET. What it writes has names that C++ reserves.
function(reelsmith_moc target)
  set_target_properties(${target} PROPERTIES AUTOMOC ON)
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:Clang>:-Wno-reserved-identifier>)
endfunction()

# Runs moc for the sources that follow TARGET, each of which includes its own NAME.moc. Unlike AUTOMOC this gives moc no
# include path: it needs none here, and takes seconds for each file to read LibTorch's headers.
function(reelsmith_moc_alone target)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${target}_autogen/include)
  file(MAKE_DIRECTORY ${folder})
  set(definitions $<TARGET_PROPERTY:${target},COMPILE_DEFINITIONS>)
  foreach(source ${ARGN})
    cmake_path(GET source STEM name)
    add_custom_command(
      OUTPUT ${folder}/${name}.moc DEPENDS ${source} VERBATIM COMMAND_EXPAND_LISTS
      COMMAND Qt6::moc "-D$<JOIN:${definitions},;-D>" ${source} -o ${folder}/${name}.moc)
    target_sources(${target} PRIVATE ${folder}/${name}.moc)
  endforeach()
  target_include_directories(${target} BEFORE PRIVATE ${folder})
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:Clang>:-Wno-reserved-identifier>)
endfunction()
