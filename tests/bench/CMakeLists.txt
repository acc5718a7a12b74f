# For load_memory.py.
add_executable(load-weights load_weights.cpp)
target_link_libraries(load-weights PRIVATE weights)
target_precompile_headers(load-weights REUSE_FROM weights)

# For data.py.
add_executable(data-driver data_driver.cpp)
target_link_libraries(data-driver PRIVATE catalog dataset)

# For studio.py.
if(REELSMITH_STUDIO)
  file(GLOB studio_sources CONFIGURE_DEPENDS studio_*.cpp)
  add_executable(studio-driver ${studio_sources})
  target_link_libraries(studio-driver PRIVATE app testing)
endif()
