# These run x86-64 programs on emulated processors, which a sanitizer does not survive.
if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64 OR CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  return()
endif()

if(TARGET dispatch)
  weft_add_python_test(targets.dispatch dispatch.py $<TARGET_FILE:dispatch>)
endif()

find_package(OpenMP REQUIRED)
add_library(test_targets_main OBJECT main.cpp)
target_link_libraries(test_targets_main PRIVATE weft_parts)

foreach(level O0 O2)
  set(name test_targets_${level})
  foreach(half plain wide)
    add_library(${name}_${half} OBJECT half.cpp)
    target_link_libraries(${name}_${half} PRIVATE weft_parts)
    target_compile_definitions(${name}_${half} PRIVATE HALF=${half})
    target_compile_options(${name}_${half} PRIVATE -${level})
    set(${half} $<TARGET_OBJECTS:${name}_${half}>)
  endforeach()
  target_compile_options(${name}_wide PRIVATE -march=x86-64-v4)
  target_link_libraries(${name}_wide PRIVATE OpenMP::OpenMP_CXX)

  add_executable(${name}_plain_first ${plain} ${wide} $<TARGET_OBJECTS:test_targets_main>)
  add_executable(${name}_wide_first ${wide} ${plain} $<TARGET_OBJECTS:test_targets_main>)
  foreach(order plain_first wide_first)
    target_link_libraries(${name}_${order} PRIVATE OpenMP::OpenMP_CXX)
  endforeach()
  weft_add_python_test(targets.mixed_${level} mixed.py "${CMAKE_NM}" ${level} ${plain} ${wide}
    $<TARGET_FILE:${name}_plain_first> $<TARGET_FILE:${name}_wide_first>)
endforeach()
