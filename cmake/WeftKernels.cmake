# weft_add_kernels(TARGET source...)
# Adds the sources to TARGET, and on x86-64 adds them three times more: built for AVX2, for AVX-512,
# and for AVX-512 with VBMI, which rearranges bytes several times as fast.
# <tensor/dispatch.hpp> picks one build when the program runs.
function(weft_add_kernels target)
  target_sources(${target} PRIVATE ${ARGN})
  if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|amd64)$" OR NOT CMAKE_EXECUTABLE_FORMAT STREQUAL ELF)
    return()
  endif()
  find_program(WEFT_GNU_LINKER ld.bfd REQUIRED DOC "Joins objects; LLVM's linker lacks an option")
  set(flags_3 -march=x86-64-v3)
  set(flags_4 -march=x86-64-v4)
  set(flags_5 -march=x86-64-v4 -mavx512vbmi -mavx512ifma)  # xsimd wants both
  foreach(level 3 4 5)
    set(objects ${target}_kernels_v${level})
    set(here "${CMAKE_CURRENT_FUNCTION_LIST_DIR}")
    if(TARGET ${objects})
      target_sources(${objects} PRIVATE ${ARGN})
      continue()
    endif()
    add_library(${objects} OBJECT ${ARGN} "${here}/weft_engine.cpp")
    foreach(property COMPILE_DEFINITIONS COMPILE_FEATURES COMPILE_OPTIONS)
      set_property(TARGET ${objects} PROPERTY ${property} "$<TARGET_PROPERTY:${target},${property}>")
    endforeach()
    # Which of them were system folders is lost, and the first build has shown the warnings.
    target_include_directories(${objects} SYSTEM PRIVATE
      "$<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>")
    target_compile_definitions(${objects} PRIVATE WEFT_KERNEL_LEVEL=${level})
    # A short loop that happens to straddle two cache lines takes up to 30% longer.
    target_compile_options(${objects} PRIVATE
      ${flags_${level}} -falign-loops=64 -fno-lto $<$<CXX_COMPILER_ID:GNU>:-fno-gnu-unique>)
    # Code for a shared library would take half a nanosecond longer on each call.
    target_compile_options(${objects} PRIVATE
      $<$<STREQUAL:$<TARGET_PROPERTY:${target},TYPE>,EXECUTABLE>:-fPIE>)
    set_target_properties(${objects} PROPERTIES
      POSITION_INDEPENDENT_CODE ON INTERPROCEDURAL_OPTIMIZATION OFF)

    set(sealed "${CMAKE_CURRENT_BINARY_DIR}/${objects}$<$<BOOL:$<CONFIG>>:_$<CONFIG>>.o")
    add_custom_command(OUTPUT "${sealed}" VERBATIM
      DEPENDS ${objects} $<TARGET_OBJECTS:${objects}> "${here}/WeftSeal.cmake"
      COMMAND "${CMAKE_COMMAND}" "-DOBJECTS=$<TARGET_OBJECTS:${objects}>" "-DSEALED=${sealed}"
              "-DLINKER=${WEFT_GNU_LINKER}" "-DNM=${CMAKE_NM}" "-DOBJCOPY=${CMAKE_OBJCOPY}"
              -P "${here}/WeftSeal.cmake")
    target_sources(${target} PRIVATE "${sealed}")
  endforeach()
endfunction()
