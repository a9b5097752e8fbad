# Unlike the other examples, this one is not built for the processor at hand.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
add_executable(dispatch main.cpp)
target_link_libraries(dispatch PRIVATE weft_parts $<TARGET_NAME_IF_EXISTS:OpenMP::OpenMP_CXX>)
weft_add_kernels(dispatch kernels.cpp)
