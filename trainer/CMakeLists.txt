# Without LibTorch: the studio may use these.
reelsmith_layer(base USES fmt::fmt nlohmann_json::nlohmann_json Threads::Threads PRIVATE PkgConfig::utf8proc)
reelsmith_layer(config USES base PRIVATE PkgConfig::yaml ${toml})
reelsmith_layer(plan USES config)
reelsmith_layer(run USES config PRIVATE PkgConfig::xxhash simdjson::simdjson)
reelsmith_layer(media USES base
                PRIVATE PkgConfig::exif PkgConfig::ffmpeg PkgConfig::heif PkgConfig::jpeg PkgConfig::lcms
                        PkgConfig::webp PkgConfig::xxhash PkgConfig::zimg PkgConfig::zlib ${yuv})
reelsmith_layer(gif USES media PRIVATE PkgConfig::avfilter PkgConfig::ffmpeg)
reelsmith_layer(dataset USES media config PRIVATE formats PkgConfig::lmdb PkgConfig::xxhash PkgConfig::zlib ${csv})
reelsmith_layer(jobs USES config run)
reelsmith_layer(text USES base PRIVATE PkgConfig::crypto PkgConfig::sentencepiece PkgConfig::utf8proc PkgConfig::zlib)
reelsmith_layer(formats USES base PRIVATE PkgConfig::xxhash)

# The spec folders of models and recipes are layers of their own, which the studio reads too.
file(GLOB model_spec_folders CONFIGURE_DEPENDS models/spec models/*/spec)
reelsmith_layer(model_specs FOLDERS ${model_spec_folders} USES base PRIVATE formats)
file(GLOB recipe_spec_folders CONFIGURE_DEPENDS recipes/*/spec)
reelsmith_layer(catalog FOLDERS recipes/catalog ${recipe_spec_folders} USES config dataset model_specs PRIVATE formats)
reelsmith_layer(hub USES formats PRIVATE model_specs PkgConfig::curl PkgConfig::crypto)
file(GLOB_RECURSE model_sources CONFIGURE_DEPENDS models/*.cpp)
file(GLOB_RECURSE recipe_sources CONFIGURE_DEPENDS recipes/*.cpp)
get_target_property(model_spec_sources model_specs SOURCES)
get_target_property(catalog_sources catalog SOURCES)
list(REMOVE_ITEM model_sources ${model_spec_sources})
list(REMOVE_ITEM recipe_sources ${catalog_sources})

reelsmith_precompile(base <algorithm> <filesystem> <fmt/ranges.h> <fstream> <functional> <map> <nlohmann/json.hpp>
                     <optional> <set> <thread> <variant>)
foreach(layer config plan run media gif dataset jobs text formats model_specs hub catalog)
  target_precompile_headers(${layer} REUSE_FROM base)
endforeach()

# With LibTorch.
reelsmith_layer(weights USES formats libtorch)
reelsmith_layer(ops USES weights PRIVATE nvrtc)
set(kernels ops/cuda/kernels)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${kernels}/sources.def)
file(STRINGS ${kernels}/sources.def kernel_files REGEX "^#include")
list(TRANSFORM kernel_files REPLACE "^#include \"trainer/(.*)\"$" "\\1")
reelsmith_embed(ops kernelSource ops/adamw_8bit_math.h ${kernels}/arguments.h ${kernels}/conversions.cu ${kernel_files})
set_source_files_properties(ops/cpu/row_math.cpp PROPERTIES COMPILE_OPTIONS -fopenmp-simd SKIP_PRECOMPILE_HEADERS ON)
if(REELSMITH_SANITIZE) # their checks keep its loops from being vectorised
  set_property(SOURCE ops/cpu/row_math.cpp APPEND PROPERTY COMPILE_OPTIONS -Wno-pass-failed)
endif()
reelsmith_layer(nn USES ops)
reelsmith_layer(models SOURCES ${model_sources} USES nn text model_specs)
reelsmith_layer(diffusion USES weights config)
reelsmith_layer(optim USES ops plan)
reelsmith_layer(distributed USES ops)
set_source_files_properties(distributed/comm/backends.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON) # its macros go first
reelsmith_layer(dataloader USES ops distributed dataset PRIVATE PkgConfig::xxhash)
reelsmith_layer(engine USES nn optim dataloader run catalog)
reelsmith_layer(estimate USES engine)
reelsmith_layer(recipes SOURCES ${recipe_sources} USES catalog engine models diffusion hub)
file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS cli/*.cpp)
list(FILTER cli_sources EXCLUDE REGEX /main/main.cpp$)
reelsmith_layer(cli SOURCES ${cli_sources} USES recipes estimate jobs PRIVATE CLI11::CLI11)
target_compile_definitions(cli PRIVATE REELSMITH_VERSION="${PROJECT_VERSION}")

reelsmith_precompile(weights <ATen/ATen.h> <fmt/format.h> <nlohmann/json.hpp> <filesystem>)
foreach(layer ops nn models diffusion optim distributed dataloader engine estimate recipes cli)
  target_precompile_headers(${layer} REUSE_FROM weights)
endforeach()

add_executable(reelsmith cli/main/main.cpp)
target_link_libraries(reelsmith PRIVATE cli)
