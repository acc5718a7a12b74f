# For load_memory.py. Built only when asked for by name.
add_executable(load-weights EXCLUDE_FROM_ALL load_weights.cpp)
target_link_libraries(load-weights PRIVATE weights)
target_precompile_headers(load-weights REUSE_FROM weights)

# For data.py.
add_executable(data-driver data_driver.cpp)
target_link_libraries(data-driver PRIVATE catalog dataset)
