# Unoptimised, so that each build has its own copy of many functions of the standard library.
add_executable(portable main.cpp)
target_link_libraries(portable PRIVATE weft::engine)
weft_add_kernels(portable kernels.cpp)
