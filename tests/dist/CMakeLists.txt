# One suite, run on threads, on threads under ThreadSanitizer, and on MPI.
set(suite peers.cpp graphs.cpp reductions.cpp movements.cpp edges.cpp failures.cpp events.cpp
  threads.cpp)

# All in one batch, since the files instantiate the same few sinks.
function(add_suite target)
  weft_add_test_program(${target} OWN_MAIN SOURCES ${suite})
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_link_libraries(${target} PRIVATE weft_test_main)
  target_compile_definitions(${target} PRIVATE $<$<TARGET_EXISTS:weft::metis>:WEFT_TEST_METIS>)
endfunction()

add_suite(test_dist)
weft_add_test(dist.threads test_dist)
weft_add_test(dist.bound_threads test_dist --run_test=dist_threads/peers_*)
set_property(TEST dist.bound_threads APPEND PROPERTY ENVIRONMENT OMP_PROC_BIND=true)

# It cannot be combined with another sanitizer, and it takes OpenMP's own synchronisation for races.
if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize" AND NOT WEFT_TESTS)
  add_suite(test_dist_tsan)
  set_property(TARGET test_dist_tsan PROPERTY WEFT_HEADER_ONLY ON)
  target_compile_options(test_dist_tsan PRIVATE -fsanitize=thread)
  target_link_options(test_dist_tsan PRIVATE -fsanitize=thread)
  target_compile_definitions(test_dist_tsan PRIVATE WEFT_TEST_THREAD_SANITIZER)
  weft_add_test(dist.thread_sanitizer test_dist_tsan)
  set_property(TEST dist.thread_sanitizer APPEND PROPERTY ENVIRONMENT OMP_NUM_THREADS=1)
endif()

if(TARGET weft::mpi)
  target_compile_definitions(test_dist PRIVATE WEFT_TEST_MPI)
  foreach(ranks 1 2 3 5)
    weft_add_mpi_test(dist.mpi_${ranks} ${ranks} test_dist --run_test=!dist_threads)
    set_property(TEST dist.mpi_${ranks} APPEND PROPERTY ENVIRONMENT WEFT_TEST_ON_MPI=1)
  endforeach()

  weft_add_test_program(test_dist_host_program OWN_MAIN SOURCES host_program.cpp)
  weft_add_python_test(dist.host_program host_program.py
    "${MPIEXEC_EXECUTABLE}" $<TARGET_FILE:test_dist_host_program>)
endif()
