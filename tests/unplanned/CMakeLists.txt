# It replaces some of the engine's functions, so it compiles the others too.
weft_add_test_program(test_unplanned OWN_MAIN SOURCES statements.cpp)
weft_add_test(unplanned test_unplanned)
