file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.h)
list(REMOVE_ITEM sources ${CMAKE_CURRENT_SOURCE_DIR}/main/main.cpp)
reelsmith_layer(app FOLDERS . SOURCES ${sources} USES widgets catalog gif jobs)
reelsmith_moc(app)
reelsmith_precompile(app <QtWidgets> <fmt/format.h> <nlohmann/json.hpp>)

add_executable(reelsmith-studio main/main.cpp)
target_link_libraries(reelsmith-studio PRIVATE app)
target_compile_definitions(reelsmith-studio PRIVATE REELSMITH_VERSION="${PROJECT_VERSION}"
                           LIBTORCH_VERSION="${libtorch_version}")
add_dependencies(reelsmith-studio reelsmith)
