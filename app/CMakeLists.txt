reelsmith_layer(app FOLDER . USES widgets catalog jobs Qt6::Concurrent)
set_target_properties(app PROPERTIES AUTOMOC ON)
reelsmith_precompile(app <QtWidgets> <fmt/format.h>)
target_compile_definitions(app PRIVATE REELSMITH_CONFIGS="${PROJECT_SOURCE_DIR}/configs")

add_executable(reelsmith-studio main/main.cpp)
target_link_libraries(reelsmith-studio PRIVATE app)
target_compile_definitions(reelsmith-studio PRIVATE REELSMITH_VERSION="${PROJECT_VERSION}")
add_dependencies(reelsmith-studio reelsmith)
