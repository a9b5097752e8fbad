# One suite, run on threads and on MPI.
weft_add_test_program(test_distributed OWN_MAIN SOURCES ../dist/peers.cpp arrays.cpp)
set_target_properties(test_distributed PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_link_libraries(test_distributed PRIVATE weft_test_main)
weft_add_test(distributed.threads test_distributed)

if(TARGET weft::mpi)
  target_compile_definitions(test_distributed PRIVATE WEFT_TEST_MPI)
  weft_add_mpi_test(distributed.mpi 3 test_distributed --run_test=!distributed_costs)
  set_property(TEST distributed.mpi APPEND PROPERTY ENVIRONMENT WEFT_TEST_ON_MPI=1)
endif()
