# Without LibTorch: the studio may use these.
reelsmith_layer(base USES fmt::fmt nlohmann_json::nlohmann_json Threads::Threads PRIVATE PkgConfig::utf8proc)
reelsmith_layer(config USES base PRIVATE PkgConfig::yaml)
reelsmith_layer(plan USES config)
reelsmith_layer(run USES config PRIVATE PkgConfig::xxhash)
reelsmith_layer(media USES base PRIVATE PkgConfig::ffmpeg PkgConfig::webp PkgConfig::xxhash PkgConfig::zimg ${yuv})
reelsmith_layer(dataset USES media config PRIVATE formats PkgConfig::lmdb PkgConfig::xxhash PkgConfig::zlib)
reelsmith_layer(jobs USES config run)
reelsmith_layer(text USES base PRIVATE PkgConfig::crypto PkgConfig::sentencepiece PkgConfig::utf8proc PkgConfig::zlib)
reelsmith_layer(formats USES base PRIVATE PkgConfig::xxhash)
reelsmith_layer(hub USES formats PRIVATE PkgConfig::curl PkgConfig::crypto)

# A recipe's settings.cpp and import.cpp go into the catalog, which the studio reads; the rest needs LibTorch.
file(GLOB recipe_settings CONFIGURE_DEPENDS recipes/catalog/*.cpp recipes/*/settings.cpp recipes/*/import.cpp)
file(GLOB recipe_sources CONFIGURE_DEPENDS recipes/*.cpp recipes/*/*.cpp)
list(REMOVE_ITEM recipe_sources ${recipe_settings})
reelsmith_layer(catalog FOLDER recipes/catalog SOURCES ${recipe_settings} USES config)

reelsmith_precompile(base <algorithm> <filesystem> <fmt/ranges.h> <fstream> <functional> <map> <nlohmann/json.hpp>
                     <optional> <set> <thread> <variant>)
foreach(layer config plan run media dataset jobs text formats hub catalog)
  target_precompile_headers(${layer} REUSE_FROM base)
endforeach()

# With LibTorch.
reelsmith_layer(weights USES formats libtorch)
reelsmith_layer(nn USES weights)
set_source_files_properties(nn/row_math.cpp PROPERTIES COMPILE_OPTIONS -fopenmp-simd SKIP_PRECOMPILE_HEADERS ON)
if(REELSMITH_SANITIZE) # their checks keep its loops from being vectorised
  set_property(SOURCE nn/row_math.cpp APPEND PROPERTY COMPILE_OPTIONS -Wno-pass-failed)
endif()
reelsmith_layer(models USES nn text)
reelsmith_layer(diffusion USES weights config)
reelsmith_layer(optim USES weights plan PRIVATE nvrtc)
reelsmith_embed(optim adamw8bitSource optim/adamw_8bit_math.h optim/adamw_8bit.cu)
reelsmith_layer(parallel USES weights)
set_source_files_properties(parallel/backends.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON) # its macros must come first
reelsmith_layer(data USES weights dataset PRIVATE PkgConfig::xxhash)
reelsmith_layer(engine USES nn optim parallel data run)
reelsmith_layer(estimate USES engine)
reelsmith_layer(recipes SOURCES ${recipe_sources} USES catalog engine models diffusion hub)
reelsmith_layer(cli USES recipes estimate jobs PRIVATE CLI11::CLI11)
target_compile_definitions(cli PRIVATE REELSMITH_VERSION="${PROJECT_VERSION}")

reelsmith_precompile(weights <ATen/ATen.h> <fmt/format.h> <nlohmann/json.hpp> <filesystem>)
foreach(layer nn models diffusion optim parallel data engine estimate recipes cli)
  target_precompile_headers(${layer} REUSE_FROM weights)
endforeach()

add_executable(reelsmith cli/main/main.cpp)
target_link_libraries(reelsmith PRIVATE cli)
