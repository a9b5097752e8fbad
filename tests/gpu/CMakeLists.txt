# The GPU's kernels on host threads, unoptimised so that they build quickly. An emulator has no
# sanitizers.
function(add_program name sanitizers)
  weft_add_test_program(test_${name} OWN_MAIN SOURCES ${ARGN})
  target_link_libraries(test_${name} PRIVATE weft_host_threads weft_test_main)
  target_compile_options(test_${name} PRIVATE -O0)
  set_target_properties(test_${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  if(NOT CMAKE_CROSSCOMPILING AND NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
    target_compile_options(test_${name} PRIVATE -fsanitize=${sanitizers})
    target_link_options(test_${name} PRIVATE -fsanitize=${sanitizers})
  endif()
  weft_add_test(${name} test_${name})
endfunction()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_program(gpu address ${sources})
add_program(gpu_races thread random_trees.cpp)

set(folders "$<TARGET_PROPERTY:weft_development,INTERFACE_INCLUDE_DIRECTORIES>")
file(GLOB mistakes CONFIGURE_DEPENDS fail/*.cpp)
foreach(mistake IN LISTS mistakes)
  cmake_path(GET mistake STEM name)
  weft_add_python_test(gpu.${name} ../compile/expect_error.py "${mistake}" "${CMAKE_CXX_COMPILER}"
    "${folders}$<SEMICOLON>${CMAKE_CURRENT_SOURCE_DIR}/host_threads")
endforeach()
